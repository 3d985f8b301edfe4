"""MAF, and one id per person across cameras, for trackers that are not ours.

Each host has a module of its own, and only that module imports it: `ultralytics`, `boxmot` and `deep_sort`.
"""

from reid_plugins.corrections import corrected_ids
from reid_plugins.encoder import BoxEncoder
from reid_plugins.hook import IdentityHook

__all__ = ["BoxEncoder", "IdentityHook", "corrected_ids"]
