"""The page and its JSON API: a thin face over `insight` and the corrections."""
