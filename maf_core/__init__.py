"""The Motion-Aware Fusion network (Liu and Chen, 2024), its checkpoints and its runtimes."""

from maf_core.embedder import Embedder
from maf_core.errors import InputError

__all__ = ["Embedder", "InputError"]
