"""The page and its JSON API: a thin face over `analytics` and the corrections."""
