"""The shift between two recordings that have no dates, from a clock that one recorder drew into both pictures.

No digit is read: at the right shift the clock's pixels change together, and all of its line is the same in both.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import numpy as np
from scipy import signal

from reid_pipeline.analytics.reader import Reader
from reid_pipeline.analytics.report import UNDATED_S
from reid_pipeline.video.decode import Unreadable, decode, open_video

READ_S, RATE_FPS, WIDTH_PX = 30.0, 25, 480
EDGE = 1 / 8  # of the picture's height, at its top and at its bottom
SWING = 25  # grey levels: the standard deviation of a pixel that digits come and go on
MOST_PIXELS, LEAST_PIXELS = 1000, 20
LEAST_S = 5.0  # that the recordings must share
IN_STEP = 0.9  # correlation
LINE_HEIGHTS = 8  # how far hours and minutes lie from the seconds
OTHER_DIGIT = 80  # grey levels, on average, where one picture has a stroke and the other has none


@dataclass(frozen=True)
class Edges:
    """The top and bottom of a recording's first frames."""

    start_s: float
    grey: np.ndarray  # uint8 (T, H, W), at RATE_FPS

    @cached_property
    def swing(self) -> np.ndarray:
        return self.grey[::5].std(0)


def read_edges(reader: Reader, camera: str) -> Edges | None:
    """Returns None for a file that is gone, and for a dated one, whose time is from the very clock in its picture."""
    query = "SELECT path, start_s FROM sources WHERE camera = ? ORDER BY start_s LIMIT 1"
    path, start_s = reader.db.execute(query, [camera]).fetchone() or ("", 0.0)
    if not path or start_s > UNDATED_S or not Path(path).exists():
        return None
    grey: list[np.ndarray] = []
    try:
        with open_video(path) as video:
            for frame in takewhile(lambda f: f.time_s < READ_S, decode(video, 0, reader.camera(camera).rate_fps)):
                width = min(frame.width, WIDTH_PX)
                green = frame.pixels(width, round(width * frame.height / frame.width))[..., 1]
                rows = round(EDGE * len(green))
                edges = np.vstack([green[:rows], green[-rows:]])
                if grey and edges.shape != grey[0].shape:
                    break
                due = round(frame.time_s * RATE_FPS)
                grey = [*grey[:due], *(grey[-1:] or [edges]) * (due - len(grey)), edges]
    except Unreadable:
        return None
    return Edges(start_s, np.array(grey)) if len(grey) > LEAST_S * RATE_FPS else None


def stamp_shift(a: Edges, b: Edges) -> float | None:
    """Returns what to add to the second one's times, if exactly one shift makes the same clock show in both."""
    if a.grey.shape[1:] != b.grey.shape[1:]:
        return None
    swing = np.minimum(a.swing, b.swing)
    ys, xs = np.unravel_index(np.argsort(-swing, axis=None)[: min(np.sum(swing > SWING), MOST_PIXELS)], swing.shape)
    if len(ys) < LEAST_PIXELS:
        return None
    lags, correlations = _correlations(a.grey[:, ys, xs], b.grey[:, ys, xs])
    in_step = correlations > IN_STEP
    order = np.argsort(-(correlations * in_step).sum(1))
    fitting = [
        lags[n]
        for n in order[: 2 * RATE_FPS]
        if in_step[n].sum() >= LEAST_PIXELS and _is_same_line(a, b, lags[n], ys[in_step[n]], xs[in_step[n]])
    ]
    if not fitting or np.ptp(fitting) > RATE_FPS / 2:  # a lamp that blinks in both pictures fits at many
        return None
    return a.start_s - b.start_s + float(fitting[0]) / RATE_FPS


def _correlations(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Takes (T, P) signals. Returns the lags of `b`, and each pixel's correlation over what they share at each lag."""

    def summed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return signal.fftconvolve(first, second[::-1], axes=0)

    a, b, ones_a, ones_b = a.astype(float), b.astype(float), np.ones((len(a), 1)), np.ones((len(b), 1))
    count, sum_a, sum_b = summed(ones_a, ones_b), summed(a, ones_b), summed(ones_a, b)
    spreads = (summed(a * a, ones_b) - sum_a**2 / count) * (summed(ones_a, b * b) - sum_b**2 / count)
    correlations = (summed(a, b) - sum_a * sum_b / count) / np.sqrt(spreads.clip((count * SWING**2 / 4) ** 2))
    is_long = count[:, 0] >= LEAST_S * RATE_FPS
    return signal.correlation_lags(len(a), len(b))[is_long], correlations[is_long]


def _is_same_line(a: Edges, b: Edges, lag: int, ys: np.ndarray, xs: np.ndarray) -> bool:
    """The seconds are in step every ten of them, so the digits beside them must agree too."""
    (top, bottom), (left, right) = np.quantile([ys, xs], [0.05, 0.95], axis=1).astype(int).T
    reach = LINE_HEIGHTS * (bottom + 1 - top)
    line = slice(top, bottom + 1), slice(max(left - reach, 0), right + reach)
    first, second = a.grey[max(lag, 0) :, *line], b.grey[max(-lag, 0) :, *line]
    shared = min(len(first), len(second))
    return bool(np.abs(first[:shared].astype(np.int16) - second[:shared]).mean(0).max() < OTHER_DIGIT)
