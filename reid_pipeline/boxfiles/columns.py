"""What a header says that its columns hold."""

import re
from collections.abc import Sequence

MOT_ORDER = ("frame", "id", "left", "top", "width", "height", "score")
# Each column's names, without case, spaces and signs. Of two that a header has, the earlier here counts: MOTChallenge's
# own header has bb_left for the box, and then x for a place in the world.
NAMES = {
    "frame": ["frames?(id|idx|index|no|nr|num|number|count)?", "(image|img)(id|idx|index|no|nr|num|number)|fid|fn|f"],
    "id": [
        "(track|tracker|tracking|tracklet|trk)(id|idx|no|nr|num|number)?|tid",
        "(person|object|obj|target|global|instance|identity)(id|no|nr|num|number)|identity|pid",
        "ids?|person|target|obj",
    ],
    "left": ["left|leftx|xleft|l|x1|x0|xmin|minx|xtl|tlx|topleftx|xtopleft"],
    "top": ["top|topy|ytop|t|y1|y0|ymin|miny|ytl|tly|toplefty|ytopleft"],
    "right": ["right|rightx|xright|x2|xmax|maxx|xbr|brx|bottomrightx|xbottomright"],
    "bottom": ["bottom|bottomy|ybottom|y2|ymax|maxy|ybr|bry|bottomrighty|ybottomright"],
    "centre x": ["x(c|ctr|mid|center|centre|centroid)|(c|ctr|mid|center|centre|centroid)x"],
    "centre y": ["y(c|ctr|mid|center|centre|centroid)|(c|ctr|mid|center|centre|centroid)y"],
    "x": ["x"],
    "y": ["y"],
    "width": ["width|w"],
    "height": ["height|h"],
    "score": [
        "scores?|conf|confidence",
        "(det|detection|detector|track|object|obj)?(score|conf|prob|logit).*",
        "certainty",
    ],
    "flag": ["flag|mark|consider|considered|active|valid|notignored"],
    "ignore": ["ignored?"],
    "class": [
        "(class|cls|category|label|object)name",
        "(object|obj)?(class|cls|category|cat|label|type)",
        "(class|cls|category|cat|label|type)(id|idx|index)",
    ],
    "visibility": ["vis|visibility|visibilityratio"],
    "camera": ["(camera|cam|video|sequence|seq)(id|name)?"],
}
# Any two of a side's start, end, centre and size give the others. A bare x or y is the start, as in MOTChallenge.
AXES = (("left", "right", "centre x", "width", "x"), ("top", "bottom", "centre y", "height", "y"))


def find_columns(header: Sequence[str]) -> dict[str, int]:
    """Returns the place of each column that the header names. Of a box's columns only two for each axis are kept."""
    names = [_plain(cell) for cell in header]
    if {"x0", "x1"} <= set(names):
        names = [{"x1": "x2", "y1": "y2"}.get(name, name) for name in names]
    if "l" not in names:  # then t is the time, and not the top
        names = ["" if name == "t" else name for name in names]
    columns: dict[str, int] = {}
    for column, patterns in NAMES.items():
        if places := [place for pattern in patterns for place, name in enumerate(names) if re.fullmatch(pattern, name)]:
            columns[column] = places[0]
    for start, end, centre, size, bare in AXES:
        if bare in columns and len(columns.keys() & {start, end, centre, size}) < 2:
            columns.setdefault(start, columns[bare])
        # The size comes last, since beside two corners it may be the picture's.
        named = [name for name in (start, end, centre, size) if name in columns]
        for spare in [*named[2:], bare]:
            columns.pop(spare, None)
    return columns


def missing_column(columns: dict[str, int]) -> str | None:
    """Returns the first column that a file of boxes needs and these lack."""
    if "frame" not in columns:
        return "frame"
    for start, end, centre, size, _ in AXES:
        if len(columns.keys() & {start, end, centre, size}) < 2:
            return start if size in columns else size
    return None


def _plain(cell: str) -> str:
    """Drops a unit, the signs, and a first word for "box": "BBox Left (px)" is "left"."""
    name = re.sub(r"(?<=.)[(\[].*|[\W_]+", "", cell.strip().lower())
    return re.sub(r"^(boundingbox|bbox|box|bb|rect)|(?<=.)(px|pixels)$", "", name)
