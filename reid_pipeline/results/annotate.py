"""Video with the ids drawn in. An id has the same colour in every camera."""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
import supervision as sv

from reid_pipeline.results.mot import corners
from reid_pipeline.types import Frame

HIDDEN_CELLS = 6  # along a box's longer side, so a head is one patch at any distance
HIDDEN_MARGIN = 0.05  # of that side
TICK = Fraction(1, 90_000)  # of MPEG's clock

PALETTE = sv.ColorPalette.from_hex(
    [
        "#f032e6",
        "#ffe119",
        "#42d4f4",
        "#bfef45",
        "#f58231",
        "#dcbeff",
        "#3cb44b",
        "#ff6b81",
        "#aaffc3",
        "#7f9cff",
        "#ffd8b1",
    ]
)


def hide(pixels: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """A copy of a picture in which each box, and a margin round it, is reduced to a few patches of colour."""
    import cv2

    hidden, (height, width) = pixels.copy(), pixels.shape[:2]
    margins = HIDDEN_MARGIN * (xyxy[:, 2:] - xyxy[:, :2]).max(axis=1, keepdims=True, initial=0)
    grown = np.hstack([np.floor(xyxy[:, :2] - margins), np.ceil(xyxy[:, 2:] + margins)])
    for left, top, right, bottom in sv.clip_boxes(grown, (width, height)).astype(int):
        if (region := hidden[top:bottom, left:right]).size:
            cell_px = max(*region.shape[:2], HIDDEN_CELLS) / HIDDEN_CELLS
            cells = [math.ceil(side / cell_px) for side in region.shape[1::-1]]
            region[:] = cv2.resize(cv2.resize(region, cells, interpolation=cv2.INTER_AREA), region.shape[1::-1])
    return hidden


def annotate(frame: Frame, rows: np.ndarray, hidden: np.ndarray | None = None) -> np.ndarray:
    """Returns a frame in RGB, with its own MOTChallenge rows drawn on it. The rows are in order of frame.

    With `hidden`, those (N, 4) boxes and the rows' own are blurred first.
    """
    here = rows[slice(*np.searchsorted(rows[:, 0], [frame.number, frame.number + 1]))]
    people = sv.Detections(corners(here), tracker_id=here[:, 1].astype(int))
    scale, by_id = max(frame.height / 720, 0.45), sv.ColorLookup.TRACK
    boxes = sv.BoxAnnotator(PALETTE, max(round(3 * scale), 2), by_id)
    labels = sv.LabelAnnotator(
        PALETTE, by_id, sv.Color.BLACK, scale, round(2 * scale), round(6 * scale), sv.Position.BOTTOM_LEFT
    )
    pixels = frame.pixels(frame.width, frame.height)
    if hidden is not None:
        pixels = hide(pixels, np.vstack([hidden, people.xyxy]))
    bgr = boxes.annotate(pixels[..., ::-1].copy(), people)
    # A label goes inside its box's corner, so that it stays in the picture.
    anchors = sv.Detections(people.xyxy[:, [0, 1, 0, 1]], tracker_id=people.tracker_id)
    return labels.annotate(bgr, anchors, [f"{identity:.0f}" for identity in here[:, 1]])[..., ::-1]


def write_video(path: Path, pictures: Iterable[np.ndarray], rate_fps: float) -> None:
    """Writes RGB pictures at an even rate."""
    write_timed_video(path, ((index / rate_fps, picture) for index, picture in enumerate(pictures)), rate_fps)


def write_timed_video(path: Path, pictures: Iterable[tuple[float, np.ndarray]], rate_fps: float) -> None:
    """Writes RGB pictures as H.264, each at its time and all at the size of the first. The rate is their usual one."""
    pictures = iter(pictures)
    if (first := next(pictures, None)) is None:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w") as video:
        stream = video.add_stream("libx264", Fraction(rate_fps).limit_denominator(1001), {"preset": "veryfast"})
        encoder, stamp = stream.codec_context, -1
        encoder.height, encoder.width = (side + side % 2 for side in first[1].shape[:2])  # H.264 wants even sizes
        encoder.time_base = TICK
        encoder.max_b_frames = 0  # with them, MP4 states a wrong length for frames that are unevenly spaced
        for time_s, picture in chain([first], pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts = stamp = max(round(time_s / TICK), stamp + 1)
            frame.time_base = TICK
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
