"""The page, in real browsers. This is a package so that its tests share one, which ends with them."""
