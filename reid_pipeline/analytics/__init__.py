"""Answers from a run's results: people, footage, search, counts and calibration. Nothing here writes to them."""
