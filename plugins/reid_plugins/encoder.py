"""One frame's boxes -> embeddings. A host shows no track, so each clip is a single crop."""

import numpy as np

from maf_core import Embedder, InputError


class BoxEncoder:
    """MAF as a tracker's appearance model. Any of boxmot's trackers takes it as its `reid_model`."""

    def __init__(self, embedder: Embedder | None = None) -> None:
        self._embedder = embedder or Embedder(optimise=True)

    def get_features(self, xyxy: np.ndarray, bgr: np.ndarray) -> np.ndarray:
        """Boxes (N, 4) -> float32 (N, D) with unit rows, in the same order.

        A box with no pixel in the frame gets a fixed row that resembles nobody, since hosts refuse a zero one.
        """
        check_frame(bgr)
        boxes = np.asarray(xyxy, np.float32) if len(xyxy) else np.empty((0, 4))
        if boxes.shape[1:] != (4,):
            raise InputError(f"the boxes have the shape {boxes.shape}; give upright boxes as (N, 4) corners")
        height, width = bgr.shape[:2]
        corners = np.nan_to_num(boxes).clip(0, [width, height, width, height]).round().astype(int)
        has_pixels = np.isfinite(boxes).all(1) & (corners[:, 2:] > corners[:, :2]).all(1)
        crops = [[bgr[top:bottom, left:right, ::-1]] for left, top, right, bottom in corners[has_pixels]]
        dimension = self._embedder.dimension
        features = np.full((len(boxes), dimension), dimension**-0.5, np.float32)
        features[has_pixels] = self._embedder.embed_tracklets(crops)
        return features


def check_frame(bgr: object) -> None:
    if isinstance(bgr, np.ndarray) and bgr.dtype == np.uint8 and bgr.shape[2:] == (3,) and bgr.size:
        return
    found = f"{bgr.dtype} {bgr.shape}" if isinstance(bgr, np.ndarray) else type(bgr).__name__
    raise InputError(f"the frame is {found}; give a BGR uint8 array (height, width, 3), as OpenCV reads it")
