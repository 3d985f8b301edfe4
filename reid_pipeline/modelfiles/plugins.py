"""Models and trackers that installed packages offer by name."""

from importlib.metadata import entry_points
from typing import Any

from maf_core import InputError


def load_plugin(key: str, group: str, name: str) -> Any:
    """Returns what a package offers under `reid_pipeline.<group>`. `key` is the config's, for the message."""
    offered = entry_points(group=f"reid_pipeline.{group}")
    if name not in offered.names:
        installed = ", ".join(sorted(offered.names)) or "none"
        raise InputError(f'{key}: no package offers "{name}" (installed: {installed}); install the one that does')
    return offered[name].load()
