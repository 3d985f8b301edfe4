"""A file of boxes or labels -> checked arrays, in one form whatever its columns were."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from maf_core import InputError
from reid_pipeline.boxfiles.columns import AXES, MOT_ORDER
from reid_pipeline.boxfiles.people import PEDESTRIAN, mot_classes
from reid_pipeline.boxfiles.table import Table, read_table
from reid_pipeline.tracking.ids import UNTRACKED, track_ids

ENOUGH_ROWS = 10  # to tell from the numbers alone what a column holds


@dataclass(frozen=True)
class Boxes:
    """Each array has an entry for each of a file's rows."""

    frames: np.ndarray  # from 1
    ids: np.ndarray  # as `track_ids` gives them
    xywh: np.ndarray  # (N, 4), in pixels
    scores: np.ndarray  # on the file's own scale, and NaN where it gives none
    classes: np.ndarray  # in MOTChallenge's numbers
    is_ignored: np.ndarray  # by MOTChallenge's flag for a label that does not count

    @property
    def is_person(self) -> np.ndarray:
        return self.classes == PEDESTRIAN

    @property
    def counts(self) -> np.ndarray:
        """As labels, these are the rows that have to be found."""
        return self.is_person & ~self.is_ignored

    def select(self, rows: np.ndarray) -> "Boxes":
        return Boxes(*(getattr(self, field.name)[rows] for field in fields(self)))


def read_boxes(path: Path) -> Boxes:
    """Returns all of a file's rows, of any class. A file that could be read in two ways is refused."""
    table = read_table(path)
    frames, xywh = _frames(table), _xywh(table)
    ids, scores = track_ids(table.whole_numbers("id", blank=UNTRACKED)), _scores(table)
    flags = table.numbers("flag", blank=1) if "flag" in table.columns else np.nan_to_num(scores, nan=1)
    is_ignored = (flags == 0) | (table.numbers("ignore", blank=0) != 0)
    boxes = Boxes(frames, ids, xywh, scores, mot_classes(table, frames, ids, flags), is_ignored)
    _check_one_camera(table)
    _check_one_box_each(table, boxes)
    return boxes


def _frames(table: Table) -> np.ndarray:
    table.whole_numbers("frame")
    frames = table.numbers("frame")
    for row in np.flatnonzero(frames < 1).tolist():
        raise table.error(row, f"has frame {frames[row]:.0f}, but frames count from 1; add 1 to every frame")
    return frames


def _xywh(table: Table) -> np.ndarray:
    (left, width), (top, height) = (_start_and_size(table, *axis[:4]) for axis in AXES)
    xywh = np.column_stack([left, top, width, height])
    if len(xywh) and (xywh[:, 2:] <= 0).any(1).mean() > 0.5:
        raise InputError(f"{table.path}: most boxes have no width or no height; name the columns rightly in a header")
    if len(xywh) and xywh[:, 2:].max() <= 1:
        raise InputError(f"{table.path}: no box is larger than a pixel; give pixels, and not shares of the picture")
    if not table.header and _may_be_corners(xywh):
        raise InputError(
            f"{table.path}: its widths and heights look like right and bottom edges; "
            f"say which they are in a first line, frame,id,x1,y1,x2,y2,score or {','.join(MOT_ORDER)}"
        )
    return xywh


def _start_and_size(table: Table, *names: str) -> tuple[np.ndarray, np.ndarray]:
    start, end, centre, size = (table.numbers(name) if name in table.columns else None for name in names)
    if start is not None and size is not None:
        return start, size
    # Each is the start plus a share of the size, so any two give both.
    given = [(share, values) for share, values in ((0, start), (0.5, centre), (1, end)) if values is not None]
    (share, values), (last_share, last_values) = given[0], given[-1]
    size = (last_values - values) / (last_share - share) if size is None else size
    return values - share * size, size


def _may_be_corners(xywh: np.ndarray) -> bool:
    """A right edge always lies past the left one and moves with it, which a width does not."""
    gaps = xywh[:, 2:] - xywh[:, :2]
    return len(xywh) >= ENOUGH_ROWS and bool((gaps > 0).all() and gaps.var(0).sum() < xywh[:, 2:].var(0).sum() / 2)


def _scores(table: Table) -> np.ndarray:
    """In MOTChallenge's order the seventh column is the score, even if the header has another name for it or none."""
    seventh = MOT_ORDER.index("score")
    is_in_order = all(table.columns.get(name) == place for place, name in enumerate(MOT_ORDER[:seventh]))
    if "score" not in table.columns and is_in_order and seventh not in table.columns.values():
        values = table.numbers_at(seventh)
        if len(table.header) <= seventh or (np.abs(values) <= 1).all():
            return np.where(np.isfinite(values), values, np.nan)
    return table.numbers("score", blank=np.nan)


def _check_one_camera(table: Table) -> None:
    if "camera" in table.columns and len(set(table.cells(place := table.columns["camera"])) - {""}) > 1:
        raise InputError(f'{table.path}: its column "{table.header[place]}" has several values; give a file for each')


def _check_one_box_each(table: Table, boxes: Boxes) -> None:
    taken = set()
    for row in np.flatnonzero(boxes.counts & (boxes.ids != UNTRACKED) & (boxes.xywh[:, 2:] > 0).all(1)).tolist():
        if (key := (boxes.frames[row], boxes.ids[row])) in taken:
            raise table.error(
                row,
                f"gives frame {key[0]:.0f} a second box with id {table.rows[row][table.columns['id']]}; "
                "remove one, or give every box the id -1 if these are detections",
            )
        taken.add(key)
