"""boxmot's BoT-SORT with MAF."""

from typing import Any

import numpy as np

from maf_core import Embedder
from reid_plugins.encoder import BoxEncoder
from reid_plugins.extras import extra

with extra("boxmot"):
    import boxmot

    _HostTracker: Any = boxmot.BotSort

__all__ = ["BotSort"]

# Both are distances here: 1 - cosine, and 1 - IoU.
TUNED = {"appearance_thresh": 0.3, "proximity_thresh": 0.9}


class BotSort(_HostTracker):
    """Stands in for `boxmot.BotSort`, and takes its settings."""

    def __init__(self, *, embedder: Embedder | None = None, **settings: Any) -> None:
        super().__init__(reid_model=BoxEncoder(embedder), **TUNED | settings)

    def update(self, detections: Any, frame: Any = None, **options: Any) -> Any:
        """As in boxmot, but an empty box is skipped and not refused. A track's last column is still its input row."""
        if not isinstance(detections, np.ndarray) or (detections.size and detections.shape[1:] != (6,)):
            return super().update(detections, frame, **options)
        detections = detections.reshape(-1, 6)
        rows = np.flatnonzero((detections[:, 2:4] > detections[:, :2]).all(1))
        tracks = super().update(detections[rows], frame, **options)
        detected = tracks[:, -1] >= 0
        tracks[detected, -1] = rows[tracks[detected, -1].astype(int)]
        return tracks
