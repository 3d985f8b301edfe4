"""Turn the public copies of CUHK03 and CUHK01 into the `folder` layout.

python -m scripts.convert_cuhk cuhk03 PICTURES DATA    PICTURES holds PPPP_NN.jpg; writes DATA/cuhk03
python -m scripts.convert_cuhk cuhk01 PICTURES DATA    PICTURES holds PPPPNNN.png; writes DATA/cuhk01-{even,odd}

CUHK01 is for testing only. Its even-numbered people serve to choose recipes, and its odd-numbered ones stay blind.
"""

import argparse
import re
import shutil
from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path

from maf_core import InputError

CUHK03_PAIR_STARTS = (0, 843, 1283, 1360, 1418)  # the first person of each pair of cameras
CUHK03_SHOTS_PER_CAMERA = 5
CUHK01_SHOTS_PER_CAMERA = 2


def cuhk03_place(person: str, shot: int) -> Path:
    """Returns a picture's folder. A camera's shots of a person come from one walk, so they make one tracklet."""
    pair, side = bisect_right(CUHK03_PAIR_STARTS, int(person)), "ab"[shot >= CUHK03_SHOTS_PER_CAMERA]
    return Path("cuhk03", person, f"pair{pair}{side}", "0")


def cuhk01_place(person: str, shot: int) -> Path:
    """Returns a picture's folder. Each shot is a tracklet of its own, so that the test is between single images."""
    half, camera = ("even", "odd")[int(person) % 2], "ab"[shot > CUHK01_SHOTS_PER_CAMERA]
    return Path(f"cuhk01-{half}", person, camera, str(shot))


SETS: dict[str, tuple[str, str, Callable[[str, int], Path]]] = {
    "cuhk03": ("PPPP_NN.jpg", r"(\d{4})_(\d{2})\.jpg", cuhk03_place),
    "cuhk01": ("PPPPNNN.png", r"(\d{4})(\d{3})\.png", cuhk01_place),
}


def convert(name: str, pictures: Path, data: Path) -> None:
    example, pattern, place = SETS[name]
    matches = [match for path in pictures.glob("*") if (match := re.fullmatch(pattern, path.name))]
    if not matches:
        raise InputError(f"{pictures}: holds no pictures named like {example}; give the folder with {name}'s pictures")
    for match in matches:
        folder = data / place(match[1], int(match[2]))
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(pictures / match[0], folder / match[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=SETS)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("data", type=Path)
    try:
        convert(**vars(parser.parse_args()))
    except InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
