"""Scripted observations whose crops are pictures: each look is a grey level."""

from dataclasses import replace
from io import BytesIO

import numpy as np
from PIL import Image

from tests.reid_pipeline.folders import filmed

LEVEL = 30  # between two looks


def pictured(*walks, uncropped=()):
    """The tracks in `uncropped` have no crops."""

    def with_crop(clip):
        grey = Image.new("RGB", (8, 16), (LEVEL * int(clip.embedding.argmax()),) * 3)
        grey.save(encoded := BytesIO(), "JPEG")
        return replace(clip, crops=() if clip.track in uncropped else (encoded.getvalue(),))

    return [replace(seen, clips=tuple(map(with_crop, seen.clips))) for seen in filmed(*walks)]


def look_in(crop):
    return "ABCDEFGH"[round(np.asarray(crop).mean() / LEVEL)]
