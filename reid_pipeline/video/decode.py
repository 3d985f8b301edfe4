"""Opening one video, and decoding it into upright frames."""

import errno
import logging
import math
import re
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.container import InputContainer
from av.stream import Disposition

from maf_core import InputError
from reid_pipeline.addresses import DEVICE, expand, is_live, redact
from reid_pipeline.config.camera import MAX_SIDE_PX, CameraTls
from reid_pipeline.types import Frame
from reid_pipeline.video.images import USUAL_RATE_FPS, playlist
from reid_pipeline.video.pixels import FrameMaker
from reid_pipeline.video.skipping import Needless, Skipper
from reid_pipeline.video.tls import tls_options, why_refused

TIMEOUT_S = 5.0  # PyAV has none by default
MAX_STEP_S = 3600  # a longer step between two frames is a broken timestamp, not a pause
MAX_JITTER_S = 1.0  # timestamps that go back further have restarted
LEAST_STEP_S = 0.001
DECODING_TIME_ONLY = ("avi", "asf")  # FFmpeg makes up their presentation times, out of order if there are B-frames
# FFmpeg would otherwise study a stream for 5 s before it gives the first frame.
STREAM_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "analyzeduration": "1000000",
    "fpsprobesize": "0",
}
# Recorders write tags in any encoding. PyAV 18, the last for Python 3.11, must be told to put up with that.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
STILL = Disposition.attached_pic | Disposition.timed_thumbnails
IMAGE_CODECS = ("mjpeg", "png", "bmp", "gif", "webp")  # a muxer that knows no covers stores one as a video of these

log = logging.getLogger(__name__)


class Unreadable(InputError):
    """A video cannot be opened, or read any further."""


class Unauthorised(Unreadable):
    """A camera turned the user or the password down."""


@contextmanager
def open_video(source: str, hwaccel: str | None = None, tls: CameraTls | None = None) -> Iterator[InputContainer]:
    """Whatever FFmpeg raises inside becomes Unreadable, which holds no password."""
    tls = tls or CameraTls()
    try:
        decoder = HWAccel(hwaccel) if hwaccel else None
        with av.open(**_address(source, tls), **ANY_TAGS, hwaccel=decoder) as video:
            if not _moving_streams(video) or video.format.name == "tty":  # FFmpeg would draw a text file
                raise Unreadable(f"{redact(source)}: holds no video; give a video file or stream")
            if video_stream(video).codec_context is None:
                raise Unreadable(f"{redact(source)}: FFmpeg has no decoder for its video; export it as H.264")
            check_size(source, *stream_size(video))
            if hwaccel and not (codec := video_stream(video).codec_context).is_hwaccel:
                _warn_of_software(hwaccel, codec.name)
            yield video
    except av.FFmpegError as error:
        if error.errno == errno.EIO and is_live(source) and (cause := why_refused(expand(source), tls, TIMEOUT_S)):
            raise Unreadable(f"{redact(source)}: {cause}") from None
        raise explain(source, error) from None


def video_stream(video: InputContainer) -> av.VideoStream:
    """Returns the first stream that holds footage. Cover pictures and thumbnails are passed over."""
    return min(
        _moving_streams(video), key=lambda stream: not stream.codec_context or stream.codec_context.name in IMAGE_CODECS
    )


def stream_size(video: InputContainer) -> tuple[int, int]:
    """Returns the width and height that the footage states, before it is turned upright. Either is 0 if unknown."""
    decoder = video_stream(video).codec_context
    return decoder.width, decoder.height


def explain(source: str, error: av.FFmpegError) -> Unreadable:
    """Never with the error's own text, which holds the URL."""
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return Unauthorised(f"{redact(source)}: the camera refuses the user or the password; check them")
    if isinstance(error, av.InvalidDataError) and _lacks_index(source):
        return Unreadable(f"{source}: has no index, as when a recording is cut off; export it again, or try untrunc")
    if isinstance(error, av.InvalidDataError) and re.match(r"https://.*\.m3u8", source, re.IGNORECASE):
        return Unreadable(
            f"{redact(source)}: its HLS segments cannot be read; FFmpeg checks their certificate only against "
            "/etc/pki/tls/cert.pem, whatever tls says, so put the authorities there or use the camera's rtsps://"
        )
    cause = f"no answer for {TIMEOUT_S:.0f} s" if isinstance(error, av.ExitError) else error.strerror
    return Unreadable(f"{redact(source)}: cannot be read as video ({cause}); check that it plays in ffplay or VLC")


def check_size(source: str, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX:
        raise Unreadable(f"{redact(source)}: frames are over {MAX_SIDE_PX} pixels a side; scale them down")


def check_hwaccel(name: str | None) -> None:
    """Refuse a hardware decoder that this machine lacks, so that no camera gets the blame."""
    if name is None:
        return
    if name not in (known := hwdevices_available()):
        raise InputError(f'hwaccel: this FFmpeg has no "{name}"; use one of {", ".join(known)}, or leave the key out')
    try:
        decodes = any(av.CodecContext.create(codec, "r", HWAccel(name)).is_hwaccel for codec in ("h264", "hevc"))
    except av.FFmpegError as error:
        raise InputError(f"hwaccel: {name} does not start ({error.strerror}); check its driver") from None
    if not decodes:
        raise InputError(f"hwaccel: {name} decodes neither H.264 nor H.265 here; use another, or leave the key out")


def frame_rate(video: InputContainer) -> float:
    stream = video_stream(video)
    return float(stream.guessed_rate or stream.average_rate or USUAL_RATE_FPS)


def decode(
    video: InputContainer, start_s: float = 0.0, rate_fps: float | None = None, needless: Needless | None = None
) -> Iterator[Frame]:
    """Frames timed by their timestamps, from `start_s`. Where these are missing or restart, time goes on.

    With a rate, the timestamps are ignored. Frames that are `needless` may be missing, which changes no other frame.
    """
    usual_step_s = 1 / (rate_fps or frame_rate(video))
    frame_of = FrameMaker()
    number, elapsed_s, origin_s = 0, -usual_step_s, math.inf
    by_stamps = not rate_fps and video.format.name not in DECODING_TIME_ONLY
    skipper = Skipper(needless) if needless and by_stamps else None
    for picture in _pictures(video, skipper):
        check_size(video.name.removeprefix("file:"), picture.width, picture.height)
        stamp = picture.dts if video.format.name in DECODING_TIME_ONLY else picture.pts
        if rate_fps or stamp is None or picture.time_base is None:
            elapsed_s += usual_step_s
        else:
            stamp_s = float(stamp * picture.time_base)
            if not -MAX_JITTER_S < stamp_s - origin_s - elapsed_s < MAX_STEP_S:
                origin_s = stamp_s - (elapsed_s + usual_step_s)
            elapsed_s = max(stamp_s - origin_s, elapsed_s + min(LEAST_STEP_S, usual_step_s))
        number += 1 + (skipper.dropped_before(picture, start_s + elapsed_s) if skipper else 0)
        yield frame_of(picture, number, round(start_s + elapsed_s, 6))


@cache
def _warn_of_software(hwaccel: str, codec: str) -> None:
    log.warning("hwaccel: %s cannot decode %s, so the CPU does.", hwaccel, codec)


def _moving_streams(video: InputContainer) -> list[av.VideoStream]:
    return [stream for stream in video.streams.video if not stream.disposition & STILL]


def _address(source: str, tls: CameraTls) -> dict[str, Any]:
    """The arguments with which PyAV opens a source."""
    if not is_live(source):
        if Path(source).is_dir():
            return {"file": playlist(Path(source)), "format": "concat", "options": {"safe": "0"}}
        return {"file": f"file:{source}"}  # a colon in a file's name is no protocol
    url = expand(source)
    if not url.startswith(DEVICE):
        scheme, _, rest = url.partition("://")
        return {
            "file": f"{scheme.lower()}://{rest}",
            "options": STREAM_OPTIONS | tls_options(tls),
            "timeout": TIMEOUT_S,
        }
    name, _, query = url.removeprefix(DEVICE).partition("?")
    driver, file = {"darwin": ("avfoundation", name), "win32": ("dshow", f"video={name}")}.get(
        sys.platform, ("v4l2", re.sub(r"^(?=\d+$)", "/dev/video", name))
    )
    return {"file": file, "format": driver, "options": dict(parse_qsl(query)), "timeout": TIMEOUT_S}


def _lacks_index(source: str) -> bool:
    """Whether this is an MP4 or MOV file whose chain of boxes holds no `moov`."""
    kinds: list[bytes] = []
    with suppress(OSError, struct.error), Path(source).open("rb") as file:
        while kinds[:1] in ([], [b"ftyp"]) and len(kinds) < 16:
            size, kind = struct.unpack(">I4s", file.read(8))
            kinds.append(kind)
            if size < 8 and size != 1:  # it runs to the end
                break
            file.seek(size - 8 if size > 1 else struct.unpack(">q", file.read(8))[0] - 16, 1)
    return kinds[:1] == [b"ftyp"] and b"moov" not in kinds


def _pictures(video: InputContainer, skipper: Skipper | None) -> Iterator[av.VideoFrame]:
    """A damaged packet costs only its own frame. Its error is raised once the rest has been read."""
    damage = None
    for packet in video.demux(video_stream(video)):
        if skipper:
            skipper.prepare(packet)
        try:
            yield from packet.decode()
        except av.InvalidDataError as error:
            damage = error
            if skipper:
                skipper.note_refused(packet)
    if damage:
        raise damage
