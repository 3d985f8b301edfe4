"""Observations -> global ids: the cues, the online linker and the offline pass."""
