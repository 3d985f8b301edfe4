"""Runs on recordings."""
