"""From a person's crops to one embedding, as the paper tests: cut into clips, embed, average."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from PIL import Image

from maf_core.config import CLIP_FRAMES, MAFConfig
from maf_core.errors import InputError

Runtime = Callable[[np.ndarray], np.ndarray]
"""RGB uint8 clips (B, T, H, W, 3) -> unit embeddings (B, D)."""

BATCH_CLIPS = 32


def embed_tracklets(runtime: Runtime, config: MAFConfig, tracklets: Iterable[Sequence[np.ndarray]]) -> np.ndarray:
    """Unit rows (N, D). Tracklets are read as they are needed, so they can come from disk."""
    clips = _numbered_clips(tracklets, config.image_size)
    sums: dict[int, np.ndarray] = {}
    while batch := list(islice(clips, BATCH_CLIPS)):
        for length in {len(clip) for _, clip in batch}:
            rows, alike = zip(*(item for item in batch if len(item[1]) == length), strict=True)
            for row, embedding in zip(rows, runtime(np.stack(alike)), strict=True):
                sums[row] = sums.get(row, 0) + embedding
    embeddings = np.array([sums[row] for row in range(len(sums))], np.float32).reshape(-1, config.width)
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)


def resize(crop: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Stretch a crop to (height, width), as training does."""
    return np.asarray(Image.fromarray(crop).resize(size[::-1], Image.Resampling.BILINEAR))


def _numbered_clips(
    tracklets: Iterable[Sequence[np.ndarray]], size: tuple[int, int]
) -> Iterator[tuple[int, np.ndarray]]:
    for row, crops in enumerate(tracklets):
        if len(crops) == 0:
            raise InputError(f"tracklets[{row}] is empty; a tracklet needs at least one crop")
        for start in range(0, len(crops), CLIP_FRAMES):
            # The last clip reaches back, so that it is as long as the others.
            stop = min(start + CLIP_FRAMES, len(crops))
            frames = range(max(stop - CLIP_FRAMES, 0), stop)
            yield row, np.stack([resize(_checked(crops[i], f"tracklets[{row}][{i}]"), size) for i in frames])


def _checked(crop: np.ndarray, place: str) -> np.ndarray:
    crop = np.asarray(crop)
    if crop.dtype != np.uint8 or crop.ndim != 3 or crop.shape[2] != 3 or crop.size == 0:
        raise InputError(f"{place} is {crop.dtype} {crop.shape}; a crop is RGB uint8 (height, width, 3), not empty")
    return crop
