"""MOTChallenge label files."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from maf_training.datasets.files import LayoutError

PERSON_CLASSES = {1, -1}  # a pedestrian, or no class given


class Label(NamedTuple):
    person: int
    left: float
    top: float
    width: float
    height: float


def read_labels(path: Path) -> dict[int, list[Label]]:
    """The boxes of people with an id, by frame number. Rows may come in any order, under a heading."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise LayoutError(f"gt/{path.name} is not UTF-8 text; save it as UTF-8") from None
    labels = defaultdict(list)
    for number, line in enumerate(lines, start=1):
        cells = re.findall(r'[^,;\s"]+', line.partition("#")[0])
        if not cells or (number == 1 and cells[0][0].isalpha()):
            continue
        try:
            frame, person, left, top, width, height, *rest = map(float, cells)
            frame, label = int(frame), Label(int(person), left, top, width, height)
        except (ValueError, OverflowError):
            raise LayoutError(f"gt/{path.name}, line {number}, is not a row of six or more numbers") from None
        if frame < 1:
            raise LayoutError(f"gt/{path.name}, line {number}, has frame {frame}, but frames count from 1")
        if label.person >= 0 and _counts(rest):
            labels[frame].append(label)
    return dict(labels)


def _counts(columns: list[float]) -> bool:
    """After the box, 0 means "ignore". Then MOT16 has a class and a visibility, but MOT15 has x, y and z."""
    flagged = columns[:1] == [0]
    return not flagged and (len(columns) not in (2, 3) or columns[1] in PERSON_CLASSES)
