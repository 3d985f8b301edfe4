"""Work on stored results, with no video."""
