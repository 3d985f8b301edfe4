"""One id per person across all of a site's cameras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from maf_core import InputError
    from reid_pipeline.config import load_config
    from reid_pipeline.library import run
    from reid_pipeline.types import Event, Track

__all__ = ["Event", "InputError", "Track", "load_config", "run"]

_HOMES = {"Event": ".types", "Track": ".types", "InputError": "maf_core", "load_config": ".config", "run": ".library"}


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that the command starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
