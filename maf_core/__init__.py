"""The Motion-Aware Fusion network (Liu and Chen, 2024), its checkpoints and its runtimes."""

from typing import TYPE_CHECKING, Any

from maf_core.errors import InputError

if TYPE_CHECKING:
    from maf_core.embedder import Embedder

__all__ = ["Embedder", "InputError"]


def __getattr__(name: str) -> Any:
    """`Embedder` is imported on first use, so that the commands start quickly."""
    if name != "Embedder":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from maf_core.embedder import Embedder

    return Embedder
