"""Runs on live cameras."""
