"""MOTChallenge files: rows of frame, id, left, top, width, height, score."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from maf_core import InputError
from reid_pipeline.results.database import ResultsDatabase, Source

COLUMNS = 7


def frame_rows(database: ResultsDatabase, source: Source) -> np.ndarray:
    """(N, 7) in order of frame, with a row on every frame of a track. Frames count within the source."""
    boxes, spans = database.observations.boxes(source.id), database.identities.spans(source.id)
    boxes = boxes[np.argsort(boxes["track"], kind="stable")]
    tracks, firsts = np.unique(boxes["track"], return_index=True)
    parts = [np.empty((0, COLUMNS + 1))]
    for track, seen in zip(tracks.tolist(), np.split(boxes, firsts[1:]), strict=False):
        if track in spans:
            parts.append(_fill(seen, spans[track]))
    return _one_box_each(np.concatenate(parts))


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
    """(N, 7). Commas, semicolons or spaces part the values, a header is skipped, and a missing score is 1."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
        raise InputError(f"{path}: {cause}; give a MOTChallenge text file") from None
    rows: list[list[float]] = []
    for number, line in enumerate(lines, start=1):
        separator = next((mark for mark in ";\t," if mark in line), None)
        cells = [cell.strip(' "') for cell in line.split(separator)][:COLUMNS]
        if not any(cells) or line.startswith("#") or (not rows and cells[0].lower().startswith("frame")):
            continue
        try:
            frame, identity, *box = (float(cell) for cell in cells[:6])
            row = [frame, identity, *box, float(cells[6] or 1) if len(cells) > 6 else 1.0]
            if len(row) < COLUMNS or not np.isfinite(row).all() or frame < 1 or frame % 1 or identity % 1:
                raise ValueError
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected the numbers frame,id,left,top,width,height with frames from 1"
            ) from None
        rows.append(row)
    return np.array(rows).reshape(-1, COLUMNS)


def corners(rows: np.ndarray) -> np.ndarray:
    """The rows' boxes as xyxy."""
    return np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])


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
    distance = np.abs(seen["frame"][nearest] - frames)
    return np.column_stack([frames, identities[span], left, top, right - left, bottom - top, score, distance])


def _one_box_each(rows: np.ndarray) -> np.ndarray:
    """A person can start a second track while their first is filled over a gap. The better-seen box stays."""
    rows = rows[np.lexsort((-rows[:, 6], rows[:, 7], rows[:, 1], rows[:, 0]))]
    is_first = np.diff(rows[:, :2], axis=0, prepend=np.nan).astype(bool).any(1)
    return rows[is_first, :COLUMNS]
