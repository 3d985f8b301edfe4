"""MOTChallenge files: rows of frame, id, left, top, width, height, score."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from maf_core import InputError
from reid_pipeline.results.database import ResultsDatabase, Source
from reid_pipeline.results.erasing import NOBODY

COLUMNS = 7
LONGEST_ROW = 1000  # characters; what follows the first seven values, such as an embedding, is not read
# Only one that names these columns in this order: x2 and y2 would pass for a width and a height.
HEADER = re.compile(r"frame[^,]*,[^,]*(id|track)[^,]*,[^,]*(left|x)[^,]*,[^,]*,[^,]*w[^,]*,[^,]*h", re.IGNORECASE)


def frame_rows(database: ResultsDatabase, source: Source) -> np.ndarray:
    """(N, 7) in order of frame, with a row on every frame of a track. Frames count within the source."""
    boxes, spans = database.observations.boxes(source.id), database.identities.spans(source.id)
    boxes = boxes[np.argsort(boxes["track"], kind="stable")]
    tracks, firsts = np.unique(boxes["track"], return_index=True)
    parts = [np.empty((0, COLUMNS + 1))]
    for track, seen in zip(tracks.tolist(), np.split(boxes, firsts[1:]), strict=False):
        if track in spans:
            parts.append(_fill(seen, spans[track]))
    rows = np.concatenate(parts)
    return _one_box_each(rows[~np.isin(rows[:, 1], [NOBODY, *database.identities.fixtures()])])


def mot_lines(database: ResultsDatabase, camera: str) -> Iterator[str]:
    """A camera's files are numbered as if they were played one after another."""
    frames_before = 0
    for source in sorted(database.sources(camera), key=lambda source: source.start_s):
        rows = frame_rows(database, source)
        for frame, identity, *box, score in rows.tolist():
            sides = ",".join(f"{side:.2f}" for side in box)
            yield f"{frame + frames_before:.0f},{identity:.0f},{sides},{score:.3f},-1,-1,-1"
        frames_before += source.frames or int(rows[:, 0].max(initial=0))


def read_mot(path: Path) -> np.ndarray:
    """(N, 7). Commas, semicolons, tabs or spaces part the values, a header is skipped, and a missing score is 1."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
        raise InputError(f"{path}: {cause}; give a MOTChallenge text file") from None
    rows: list[list[float]] = []
    taken: set[tuple[float, float]] = set()
    for number, line in enumerate(lines, start=1):
        cells = _cells(line)
        if not any(cells) or line.startswith("#") or (not rows and HEADER.match(",".join(cells))):
            continue
        if (row := _numbers(cells)) is None:
            raise InputError(
                f"{path}, line {number}: expected the numbers frame,id,left,top,width,height with frames from 1, "
                f'and found "{line[:60]}"'
            )
        frame, identity = row[:2]
        if identity >= 0 and (frame, identity) in taken:
            raise InputError(
                f"{path}, line {number}: frame {frame:.0f} has a second box with id {identity:.0f}; "
                "remove one, or give every box the id -1 if these are detections"
            )
        taken.add((frame, identity))
        rows.append(row)
    if rows and all(max(row[4:6]) <= 1 for row in rows):
        raise InputError(f"{path}: no box is larger than a pixel; give pixels, and not shares of the picture")
    return np.array(rows).reshape(-1, COLUMNS)


def corners(rows: np.ndarray) -> np.ndarray:
    """The rows' boxes as xyxy."""
    return np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])


def _cells(line: str) -> list[str]:
    separator = next((mark for mark in ";\t," if mark in line), " ")
    cells = next(csv.reader([line[:LONGEST_ROW]], delimiter=separator, skipinitialspace=True))
    # Where commas do not part the values, a spreadsheet has put them for decimal points.
    return [cell.strip().replace(",", ".") if separator == ";" else cell.strip() for cell in cells[:COLUMNS]]


def _numbers(cells: list[str]) -> list[float] | None:
    try:
        row = [*map(float, cells[:6]), float("".join(cells[6:]) or 1)]
    except ValueError:
        return None
    is_sound = len(row) == COLUMNS and all(map(math.isfinite, row)) and row[0] >= 1 and row[0] % 1 == row[1] % 1 == 0
    return row if is_sound else None


def _fill(seen: np.ndarray, spans: list[tuple[float, int]]) -> np.ndarray:
    """A track's rows, and in an eighth column how many frames each lies from a box that was really seen."""
    frames = np.arange(seen["frame"][0], seen["frame"][-1] + 1)
    left, top, right, bottom, score = (
        np.interp(frames, seen["frame"], column) for column in (*seen["xyxy"].T, seen["score"])
    )
    after = np.searchsorted(seen["frame"], frames)
    before = np.maximum(after - 1, 0)
    nearest = np.where(seen["frame"][after] - frames <= frames - seen["frame"][before], after, before)
    starts, identities = np.array(spans).T
    span = (np.searchsorted(starts, seen["time_s"][nearest], side="right") - 1).clip(0)
    own_span = np.searchsorted(starts, np.interp(frames, seen["frame"], seen["time_s"]), side="right") - 1
    span = np.where(identities[own_span.clip(0)] == NOBODY, own_span, span)  # no box is nearest in a forgotten stretch
    distance = np.abs(seen["frame"][nearest] - frames)
    return np.column_stack([frames, identities[span], left, top, right - left, bottom - top, score, distance])


def _one_box_each(rows: np.ndarray) -> np.ndarray:
    """A person can start a second track while their first is filled over a gap. The better-seen box stays."""
    rows = rows[np.lexsort((-rows[:, 6], rows[:, 7], rows[:, 1], rows[:, 0]))]
    is_first = np.diff(rows[:, :2], axis=0, prepend=np.nan).astype(bool).any(1)
    return rows[is_first, :COLUMNS]
