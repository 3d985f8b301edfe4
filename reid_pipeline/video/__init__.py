"""Files and streams -> timestamped frames."""
