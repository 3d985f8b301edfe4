"""Frame -> sv.Detections of people."""
