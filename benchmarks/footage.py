"""1080p H.264, as cameras send it, made from smaller footage."""

from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

from reid_pipeline.video.decode import decode, open_video

WIDTH, HEIGHT, RATE_FPS = 1920, 1080, 25
BITS_PER_S = 4_000_000
BUSY_S, EMPTY_S = 12, 60
SENSOR_NOISE = 3  # grey levels


def full_hd(source: str, target: Path) -> Path:
    """A stretch from the middle of a video."""
    if not target.exists():
        with open_video(source) as video:
            middle = video.streams.video[0].frames // 2
            frames = islice(decode(video), middle, middle + BUSY_S * RATE_FPS)
            _encode((frame.pixels(WIDTH, HEIGHT) for frame in frames), target)
    return target


def empty_room(source: str, target: Path) -> Path:
    """A video's first frame, in which nobody may be, with a sensor's noise."""
    if not target.exists():
        with open_video(source) as video:
            room = next(decode(video)).pixels(WIDTH, HEIGHT)
        noises = SENSOR_NOISE * np.random.default_rng(0).standard_normal((7, HEIGHT, WIDTH, 1), np.float32)
        _encode(islice(cycle((room + noises).clip(0, 255).astype(np.uint8)), EMPTY_S * RATE_FPS), target)
    return target


def _encode(pictures: Iterable[np.ndarray], target: Path) -> None:
    with av.open(target, "w") as video:
        stream = video.add_stream("libx264", RATE_FPS, {"preset": "superfast", "bf": "0", "g": str(2 * RATE_FPS)})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.bit_rate = WIDTH, HEIGHT, BITS_PER_S
        for picture in pictures:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        video.mux(stream.encode())
