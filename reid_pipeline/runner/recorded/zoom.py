"""Choosing a recorded camera's zoom from glimpses all over its footage, before any of it is tracked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from maf_core import InputError
from reid_pipeline.config import CameraConfig
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.masks import Masks
from reid_pipeline.detection.sized import SizedDetector
from reid_pipeline.detection.zoom import ZoomTrial
from reid_pipeline.runner.recorded.sizes import first_size
from reid_pipeline.types import Frame
from reid_pipeline.video.pixels import resized, size_like
from reid_pipeline.video.sampling import glimpses
from reid_pipeline.video.segments import Segment

ROUNDS = (12, 24, 48, 192, 768, 3072)  # glimpses; the later rounds look for the few people of a quiet camera
ANY_FOOTAGE = 48  # a larger round needs footage long enough to bear its cost
FOOTAGE_EACH_S = 10.0
MOST_LOOKS = 128  # where something always moves and is nobody


def choose_zoom(
    detector: Detector | None, camera: CameraConfig, segments: Sequence[Segment], period: tuple[float, float]
) -> float:
    """Returns the same zoom for the same footage, wherever and however often it is asked."""
    size = first_size(camera, segments)
    if not isinstance(detector, SizedDetector) or detector.zooms(*size) == [1]:
        return 1
    trial = ZoomTrial(detector, Masks(camera.ignore))
    spans = np.clip([segment.span for segment in segments], *period)
    for count in ROUNDS:
        if trial.is_settled or count > max(ANY_FOOTAGE, np.diff(spans).sum() / FOOTAGE_EACH_S):
            break
        for before, frame in _spread(camera, segments, spans, count):
            wanted = size_like(size, frame.width, frame.height)
            trial.look(resized(before, wanted), resized(frame, wanted))
            if trial.looks >= MOST_LOOKS:
                return trial.best()
    return trial.best()


def _spread(
    camera: CameraConfig, segments: Sequence[Segment], spans: np.ndarray, count: int
) -> Iterator[tuple[Frame, Frame]]:
    """Yields so many glimpses, evenly spread over these (N, 2) spans of the segments."""
    lengths_s = np.diff(spans)[:, 0]
    moments_s = (np.arange(count) + 0.5) * lengths_s.sum() / count
    for segment, from_s, length_s, end_s in zip(segments, spans[:, 0], lengths_s, lengths_s.cumsum(), strict=True):
        within_s = moments_s - (end_s - length_s)
        offsets_s = within_s[(within_s >= 0) & (within_s < length_s)] + from_s - segment.span[0]
        with suppress(InputError):  # the run reports damage when it gets there
            yield from glimpses(str(segment.path), offsets_s.tolist(), camera.rate_fps, roughly=count == ROUNDS[0])
