"""Two cameras' footage, staged from the photo of pedestrians that ultralytics ships."""

import importlib.util
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from maf_core import InputError
from reid_pipeline.results.annotate import write_video
from reid_pipeline.results.folder import locked, write_lines

WIDTH, HEIGHT, HORIZON = 448, 288, 130
RATE_FPS = 15
FRAMES = 135
CROSSING_S = 2.4

# Each person's outline in the photo, as x, y, x, y...
OUTLINES = {
    1: "104 412 122 398 150 402 158 420 154 445 150 468 178 498 200 560 199 586 181 600 193 688 180 697 188 760 "
    "201 848 243 876 243 888 178 897 176 866 160 790 138 730 122 702 106 770 86 850 106 885 102 899 51 884 60 850 "
    "60 815 78 765 73 698 59 690 62 510 97 468 103 445",
    2: "263 416 284 406 302 414 308 445 302 476 328 490 343 545 338 565 323 568 339 690 338 728 288 780 299 812 "
    "292 820 281 815 292 855 262 853 255 840 257 820 243 745 243 703 224 698 236 600 237 525 250 497 272 472 264 440",
}


@dataclass(frozen=True)
class Set:
    """A camera's view, and who crosses it when."""

    wall: tuple[int, int, int]
    floor: tuple[int, int, int]
    gains: tuple[float, float, float]  # the camera's own colour cast
    leftward: bool
    entrances: dict[int, tuple[float, int]]  # person -> the time in seconds, and their height in pixels


SETS = {
    "entrance": Set((186, 196, 204), (150, 146, 138), (1.0, 1.0, 1.0), False, {1: (0.0, 215), 2: (1.6, 190)}),
    # The other way round, so that the order of arrival gives nobody away.
    "corridor": Set((196, 182, 150), (112, 122, 126), (0.95, 0.88, 0.78), True, {2: (4.7, 180), 1: (6.3, 175)}),
}
CONFIG = "# A staged scene, written by `reid-pipeline demo`.\ncameras:\n" + "".join(
    f"  - id: {camera}\n    source: {camera}.mp4\n" for camera in SETS
)


def stage(folder: Path) -> Path:
    """Write the videos, their labels in `gt/`, and the config, whose path is returned."""
    config = folder / "cameras.yaml"
    is_ours = config.is_file() and config.read_bytes() == CONFIG.encode()
    if not is_ours and (config.exists() or any(folder.glob("*.mp4")) or (folder / "gt").exists()):
        raise InputError(f"{folder}: holds other files that the demo would replace; give another --output")
    with locked(folder):
        write_lines(config, CONFIG.splitlines())  # first, so that a staging that was interrupted goes on
        for camera, view in SETS.items():
            video, truth = folder / f"{camera}.mp4", folder / "gt" / f"{camera}.txt"
            if not (video.exists() and truth.exists()):
                pictures, labels = zip(*_film(view, _cut_outs()), strict=True)
                write_video(video, pictures, RATE_FPS)
                write_lines(truth, (line for lines in labels for line in lines))
    return config


def _cut_outs() -> dict[int, Image.Image]:
    package = importlib.util.find_spec("ultralytics")  # found, and not imported
    if package is None or package.origin is None:
        raise InputError("the demo takes its photo from ultralytics; pip install ultralytics")
    people = {}
    for person, outline in OUTLINES.items():
        photo = Image.open(Path(package.origin).with_name("assets") / "bus.jpg")
        mask = Image.new("L", photo.size)
        ImageDraw.Draw(mask).polygon([int(number) for number in outline.split()], fill=255)
        photo.putalpha(mask)
        people[person] = photo.crop(mask.getbbox())
    return people


def _film(view: Set, people: dict[int, Image.Image]) -> Iterator[tuple[np.ndarray, list[str]]]:
    """Each frame, with its MOTChallenge rows."""
    room = _room(view)
    figures = {person: ImageOps.contain(people[person], (WIDTH, tall)) for person, (_, tall) in view.entrances.items()}
    for frame in range(FRAMES):
        picture, labels = room.copy(), []
        for person, (enters_s, _) in view.entrances.items():
            figure, progress = figures[person], (frame / RATE_FPS - enters_s) / CROSSING_S
            if view.leftward:
                figure, progress = ImageOps.mirror(figure), 1 - progress
            if 0 <= progress <= 1:
                left = round(progress * (WIDTH - figure.width))
                top = round(HORIZON - 0.35 * figure.height + 2 * np.sin(frame))
                picture.paste(figure, (left, top), figure)
                labels.append(f"{frame + 1},{person},{left},{top},{figure.width},{figure.height},1,-1,-1,-1")
        yield (np.asarray(picture) * view.gains).astype(np.uint8), labels


def _room(view: Set) -> Image.Image:
    room = Image.new("RGB", (WIDTH, HEIGHT), view.wall)
    draw, skirting = ImageDraw.Draw(room), HORIZON + 60
    joint = tuple(channel - 18 for channel in view.floor)
    draw.rectangle((0, skirting, WIDTH, HEIGHT), view.floor)
    for x in range(0, WIDTH + 1, 56):
        draw.line((x, skirting, 2 * x - WIDTH // 2, HEIGHT), joint)
    for y in skirting, skirting + 22, skirting + 54:
        draw.line((0, y, WIDTH, y), joint)
    return room
