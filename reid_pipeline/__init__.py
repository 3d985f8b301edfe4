"""One id per person across all of a site's cameras."""
