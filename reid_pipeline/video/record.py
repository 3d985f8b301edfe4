"""Copying a few seconds of a live stream, undecoded, so that they can be played at full speed."""

import time
from contextlib import suppress
from fractions import Fraction
from itertools import dropwhile
from pathlib import Path

import av

from reid_pipeline.config import CameraConfig
from reid_pipeline.video.decode import open_video, video_stream
from reid_pipeline.video.stream import NO_TIMESTAMPS


def record(camera: CameraConfig, path: Path, seconds: float) -> None:
    """In FFmpeg's own container, which takes any codec, a device's raw pictures too."""
    with open_video(camera.source, tls=camera.tls) as video, av.open(path, "w", "nut") as copy:
        stream = copy.add_stream_from_template(video_stream(video), opaque=True)
        first_s = None
        for packet in dropwhile(lambda packet: not packet.is_keyframe, video.demux(video_stream(video))):
            if video.format.name in NO_TIMESTAMPS:
                packet.time_base = Fraction(1, 1000)
                packet.pts = packet.dts = round(1000 * time.monotonic())
            elif packet.pts is None:  # as the first of an RTSP stream is
                packet.pts = packet.dts = 0
            stamp_s = float(packet.pts * packet.time_base)
            first_s = stamp_s if first_s is None else first_s
            if not packet.size or abs(stamp_s - first_s) > seconds:
                return
            packet.stream = stream
            with suppress(av.ArgumentError):  # a timestamp out of order costs one frame
                copy.mux(packet)
