"""Decoding one video into upright frames."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import av
from av.container import InputContainer

from maf_core import InputError
from reid_pipeline.addresses import is_url, redact
from reid_pipeline.types import Frame
from reid_pipeline.video.pixels import FrameMaker

TIMEOUT_S = 5.0  # PyAV has none by default
MAX_SIDE_PX = 8192
USUAL_RATE_FPS = 25  # for a file that states none
MAX_STEP_S = 3600  # a longer step between two frames is a broken timestamp, not a pause
MAX_JITTER_S = 1.0  # timestamps that go back further have restarted
LEAST_STEP_S = 0.001
DECODING_TIME_ONLY = ("avi", "asf")  # FFmpeg makes up their presentation times, out of order if there are B-frames


@contextmanager
def open_video(source: str) -> Iterator[InputContainer]:
    """Whatever FFmpeg raises inside becomes an InputError, which holds no password."""
    address = source if is_url(source) else f"file:{source}"  # a colon in a file's name is no protocol
    try:
        with av.open(address, options={"rtsp_transport": "tcp"}, timeout=TIMEOUT_S, metadata_errors="replace") as video:
            if not video.streams.video or video.format.name == "tty":  # FFmpeg would draw a text file
                raise InputError(f"{redact(source)}: holds no video; give a video file or stream")
            stream = video.streams.video[0]
            if stream.codec_context is None:
                raise InputError(f"{redact(source)}: FFmpeg has no decoder for its video; export it as H.264")
            if max(stream.width, stream.height) > MAX_SIDE_PX:
                raise InputError(f"{redact(source)}: frames are over {MAX_SIDE_PX} pixels a side; scale them down")
            yield video
    except av.FFmpegError as error:
        raise InputError(
            f"{redact(source)}: cannot be read as video ({error.strerror}); check that it plays in ffplay or VLC"
        ) from None


def frame_rate(video: InputContainer) -> float:
    stream = video.streams.video[0]
    return float(stream.guessed_rate or stream.average_rate or USUAL_RATE_FPS)


def decode(video: InputContainer, start_s: float = 0.0) -> Iterator[Frame]:
    """Frames timed by their timestamps, from `start_s`. Where these are missing or restart, time goes on."""
    usual_step_s = 1 / frame_rate(video)
    frame_of = FrameMaker()
    elapsed_s, origin_s = -usual_step_s, math.inf
    for number, picture in enumerate(_pictures(video), start=1):
        stamp = picture.dts if video.format.name in DECODING_TIME_ONLY else picture.pts
        if stamp is None or picture.time_base is None:
            elapsed_s += usual_step_s
        else:
            stamp_s = float(stamp * picture.time_base)
            if not -MAX_JITTER_S < stamp_s - origin_s - elapsed_s < MAX_STEP_S:
                origin_s = stamp_s - (elapsed_s + usual_step_s)
            elapsed_s = max(stamp_s - origin_s, elapsed_s + min(LEAST_STEP_S, usual_step_s))
        yield frame_of(picture, number, round(start_s + elapsed_s, 6))


def _pictures(video: InputContainer) -> Iterator[av.VideoFrame]:
    """A damaged packet costs only its own frame. Its error is raised once the rest has been read."""
    damage = None
    for packet in video.demux(video.streams.video[0]):
        try:
            yield from packet.decode()
        except av.InvalidDataError as error:
            damage = error
    if damage:
        raise damage
