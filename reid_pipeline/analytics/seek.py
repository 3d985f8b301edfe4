"""Any frame of a recording, quickly. Playing on from the last one decodes only what lies between."""

import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

from maf_core import InputError
from reid_pipeline.types import Frame
from reid_pipeline.video.decode import decode, frame_rate, open_video, video_stream
from reid_pipeline.video.seeking import EARLY_S, seek

OPEN_FILES = 16
DECODE_ON_S = 3.0  # a longer step forward is a seek


class Seeker:
    """Safe from any thread. It decodes one frame at a time, so viewers never take more than one core."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[str, tuple[Frame, Generator[Frame]]] = {}  # the one used longest ago comes first

    @contextmanager
    def frame(self, path: str, offset_s: float, rate_fps: float | None = None) -> Iterator[Frame]:
        """The frame at this distance from the file's start, or its last. Take its pixels inside the block."""
        with self._lock:
            frame, rest = self._open.pop(path, (None, None))
            if frame is None or rest is None or not -0.1 < offset_s - frame.time_s < DECODE_ON_S:
                rest = _frames_from(path, offset_s, rate_fps)
                if (frame := next(rest, None)) is None:
                    raise InputError(f"{path}: holds no frame that can be decoded")
            while frame.time_s < offset_s - EARLY_S and (following := next(rest, None)):
                frame = following
            self._open[path] = frame, rest
            if len(self._open) > OPEN_FILES:
                self._open.pop(next(iter(self._open)))[1].close()
            yield frame


def _frames_from(path: str, offset_s: float, rate_fps: float | None) -> Generator[Frame]:
    """From a key frame at or before the offset, or from the start of a file that cannot seek."""
    with open_video(path) as video:
        stream = video_stream(video)
        # A declared rate counts frames, which timestamps stand for only if they are even.
        can_seek = not rate_fps or Path(path).is_dir() or stream.average_rate == stream.guessed_rate
        scale = rate_fps / frame_rate(video) if rate_fps else 1
        if can_seek and (key_s := seek(video, scale * offset_s)) is not None:
            yield from decode(video, key_s / scale, rate_fps)
            return
    with open_video(path) as video:
        yield from decode(video, 0, rate_fps)
