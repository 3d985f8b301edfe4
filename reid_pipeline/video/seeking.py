"""Jumping into a recording."""

from contextlib import suppress

import av
from av.container import InputContainer

from reid_pipeline.video.decode import video_stream

EARLY_S = 0.02  # a frame this much before the moment will do
REWINDS_S = (0, 5, 30)  # a file with no index lands after the moment, on its next key frame


def seek(video: InputContainer, offset_s: float) -> float | None:
    """Go to a key frame at or before the offset, and return its own. After None, the video must be opened anew."""
    stream = video_stream(video)
    with suppress(av.FFmpegError, StopIteration):
        first = next(video.decode(stream))
        if first.pts is None or stream.time_base is None:
            return None
        for rewind_s in (rewind_s for rewind_s in REWINDS_S if rewind_s < offset_s):
            target = first.pts + int((offset_s - rewind_s) / stream.time_base)
            video.seek(target, stream=stream)
            key = next(video.decode(stream), None)
            if key and key.key_frame and key.pts is not None and 0 <= key.time - first.time <= offset_s + EARLY_S:
                video.seek(target, stream=stream)
                return key.time - first.time
    return None
