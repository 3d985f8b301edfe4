"""Decoded pictures as upright frames, which are converted to RGB only on request."""

import threading
from dataclasses import replace
from functools import partial

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from reid_pipeline.types import Frame

PORTRAIT = 0.8  # width over height; a recorder's half-width pictures are wider than this


def resized(frame: Frame, size: tuple[int, int]) -> Frame:
    """Returns the same picture with this width and height."""
    return replace(frame, width=size[0], height=size[1])


def size_like(size: tuple[int, int], width: int, height: int) -> tuple[int, int]:
    """Returns a camera's size for one of its pictures. For a picture that is on its side, the size is turned too."""
    return size if (width < PORTRAIT * height) == (size[0] < PORTRAIT * size[1]) else (size[1], size[0])


class FrameMaker:
    """For one video. Its frames share scalers, since setting one up is slow."""

    def __init__(self) -> None:
        self._scalers: dict[tuple[int, ...], VideoReformatter] = {}  # by thread and size

    def __call__(self, picture: av.VideoFrame, number: int, time_s: float) -> Frame:
        turns = round(picture.rotation / 90) % 4
        width, height = (picture.height, picture.width) if turns % 2 else (picture.width, picture.height)
        return Frame(number, time_s, width, height, partial(self._pixels, picture, turns))

    def _pixels(self, picture: av.VideoFrame, turns: int, width: int, height: int) -> np.ndarray:
        size = (height, width) if turns % 2 else (width, height)
        scaler = self._scalers.setdefault((threading.get_ident(), *size), VideoReformatter())
        return np.rot90(scaler.reformat(picture, *size, "rgb24", threads=1).to_ndarray(), turns)
