"""Detections -> tracks -> clips -> observations."""
