"""Glimpses of a recording, without decoding all of it."""

from collections.abc import Iterator, Sequence

from reid_pipeline.types import Frame
from reid_pipeline.video.decode import decode, open_video
from reid_pipeline.video.seeking import seek

APART_S = 0.2
DECODE_ON_S = 3.0  # a longer step forward is a seek


def glimpses(
    path: str, offsets_s: Sequence[float], rate_fps: float | None = None, roughly: bool = False
) -> Iterator[tuple[Frame, Frame]]:
    """Yields two frames a moment apart at each of the rising offsets, or `roughly` at the key frame before it."""
    frames, reached_s, can_seek = _frames_from(path, 0, rate_fps), 0.0, not rate_fps
    for offset_s in offsets_s:
        if can_seek and offset_s - reached_s > DECODE_ON_S:
            key = next(sought := _frames_from(path, offset_s, rate_fps), None)
            can_seek = key is not None
            if key and key.time_s > reached_s:
                frames, offset_s = sought, key.time_s if roughly else offset_s
        first = _first_from(frames, offset_s)
        if first is None or (second := _first_from(frames, first.time_s + APART_S)) is None:
            return
        reached_s = second.time_s
        yield first, second


def _first_from(frames: Iterator[Frame], time_s: float) -> Frame | None:
    return next((frame for frame in frames if frame.time_s >= time_s), None)


def _frames_from(path: str, offset_s: float, rate_fps: float | None) -> Iterator[Frame]:
    """Yields the frames from a key frame at or before the offset, or none if the file cannot seek."""
    with open_video(path) as video:
        if (key_s := seek(video, offset_s) if offset_s else 0) is not None:
            yield from decode(video, key_s, rate_fps)
