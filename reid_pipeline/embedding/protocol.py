"""What the pipeline asks of a ReID model."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

Tracklets = Iterable[Sequence[np.ndarray]]


class Embedder(Protocol):
    @property
    def fingerprint(self) -> str:
        """Names the model and its preprocessing. Embeddings with different fingerprints do not compare."""

    def embed_tracklets(self, tracklets: Tracklets, /) -> np.ndarray:
        """Returns a row (N, D) for each sequence of one person's RGB uint8 (H, W, 3) crops, of any sizes."""


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Returns float32 rows of length 1. A row of zeros, which some models give a black crop, gets a fixed direction."""
    rows = np.where(rows.any(1, keepdims=True), rows, 1).astype(np.float64)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
