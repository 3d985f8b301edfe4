"""A user's own embedder, passed in or named by an entry point."""

import threading

import numpy as np

from maf_core import InputError
from reid_pipeline.embedding.protocol import Embedder, Tracklets, unit_rows


class OwnEmbedder:
    """Calls it from one thread at a time, and lets nothing into a gallery that would spoil it."""

    def __init__(self, own: Embedder, place: str) -> None:
        if not callable(getattr(own, "embed_tracklets", None)) or isinstance(own, type):
            raise InputError(f"{place}: should be an object with embed_tracklets(tracklets) and a fingerprint")
        if not isinstance(fingerprint := getattr(own, "fingerprint", None), str) or not fingerprint:
            raise InputError(f'{place}: needs a fingerprint, a text such as "osnet-v2" that changes with its weights')
        self.fingerprint, self._own, self._place = fingerprint, own, place
        self._dimension: int | None = None
        self._lock = threading.Lock()

    def embed_tracklets(self, tracklets: Tracklets) -> np.ndarray:
        # Copies, since torch and OpenCV refuse views that run backward, and a model may draw on its input.
        crops = [[np.array(crop, order="C") for crop in tracklet] for tracklet in tracklets]
        if not crops:
            return np.empty((0, self._dimension or 0), np.float32)
        with self._lock:
            answer = self._own.embed_tracklets(crops)
            try:
                rows = np.asarray(answer).astype(np.float64)
            except (TypeError, ValueError, RuntimeError):
                raise InputError(f"{self._place}: returned {type(answer).__name__}; return a NumPy array") from None
            self._dimension = self._dimension or (rows.shape[1] if rows.ndim == 2 else None)
        if rows.shape != (len(crops), self._dimension):
            wanted = f"({len(crops)}, {self._dimension or 'D'})"
            raise InputError(f"{self._place}: returned {rows.shape}; return a row for each tracklet: {wanted}")
        if not np.isfinite(rows).all():
            raise InputError(f"{self._place}: returned NaN or infinity; return finite numbers for any crop")
        return unit_rows(rows)
