"""The API, by subject. A route's docstring is its documentation."""
