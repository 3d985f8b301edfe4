"""The demo's annotated videos, side by side."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from reid_pipeline.demo.stage import RATE_FPS
from reid_pipeline.results.annotate import write_video
from reid_pipeline.video.decode import decode, open_video


def side_by_side(videos: Mapping[str, Path], target: Path) -> None:
    views = zip(*(_captioned(path, f"{camera} (staged)") for camera, path in videos.items()), strict=True)
    write_video(target, map(np.hstack, views), RATE_FPS)


def _captioned(path: Path, caption: str) -> Iterator[np.ndarray]:
    with open_video(str(path)) as video:
        for frame in decode(video):
            picture = Image.fromarray(frame.pixels(frame.width, frame.height))
            ImageDraw.Draw(picture).text((10, 6), caption, fill="black", font_size=16)
            yield np.asarray(picture)
