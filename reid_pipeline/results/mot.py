"""MOTChallenge files: rows of frame, id, left, top, width, height, score."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from reid_pipeline.boxfiles.read import read_boxes
from reid_pipeline.results.database import ResultsDatabase, Source
from reid_pipeline.results.observations import boxes_around
from reid_pipeline.tracking.ids import UNTRACKED
from reid_pipeline.types import NOBODY

COLUMNS = 7
TIME, TRACK, DISTANCE = range(COLUMNS, COLUMNS + 3)  # further columns
EXACT_IDS = 2**53  # a float holds no larger one
TRACKS_APART = 2**32  # more than the frames of any source


def frame_rows(database: ResultsDatabase, source: Source) -> np.ndarray:
    """(N, 7) in order of frame, with a row on every frame of a track. Frames count within the source."""
    rows = filled(database.observations.boxes(source.id), database.identities.spans(source.id))
    return rows[~np.isin(rows[:, 1], database.identities.static_objects()), :COLUMNS]


def filled(boxes: np.ndarray, spans: Mapping[int, list[tuple[float, int]]]) -> np.ndarray:
    """Returns MOTChallenge's seven columns, TIME and TRACK, for each frame and person between one source's boxes."""
    boxes = boxes[np.isin(boxes["track"], [track for track, own in spans.items() if own])]
    if not len(boxes):
        return np.empty((0, DISTANCE))
    rows = _fill(boxes[np.argsort(boxes["track"], kind="stable")], spans)
    return _one_box_each(rows[rows[:, 1] != NOBODY])


def files_of(database: ResultsDatabase, camera: str) -> list[list[Source]]:
    """Returns a camera's files in order, each as the sources that read it: a damaged one again once it is mended."""
    return by_file(database.sources(camera))


def by_file(sources: Iterable[Source]) -> list[list[Source]]:
    files: dict[str | int, list[Source]] = defaultdict(list)
    for source in sources:
        files[source.path or source.id].append(source)
    return sorted(files.values(), key=lambda sources: sources[0].start_s)


def file_rows(database: ResultsDatabase, sources: list[Source]) -> np.ndarray:
    rows = np.concatenate([frame_rows(database, source) for source in sources])
    return rows[np.argsort(rows[:, 0], kind="stable")]


def mot_lines(database: ResultsDatabase, camera: str) -> Iterator[str]:
    """A camera's files are numbered as if they were played one after another."""
    frames_before = 0
    for sources in files_of(database, camera):
        rows = file_rows(database, sources)
        for frame, identity, *box, score in rows.tolist():
            sides = ",".join(f"{side:.2f}" for side in box)
            yield f"{frame + frames_before:.0f},{identity:.0f},{sides},{score:.3f},-1,-1,-1"
        frames_before += sources[-1].frames or int(rows[:, 0].max(initial=0))


def rows_during(
    db: sqlite3.Connection, source: int, from_s: float, to_s: float, tracks: Iterable[int] | None = None
) -> np.ndarray:
    """Returns what `filled` gives for a part of a source, with at least a frame more on either side."""
    boxes = boxes_around(db, source, from_s, to_s, tracks)
    query = "SELECT start_s, identity FROM spans WHERE source = ? AND track = ? ORDER BY start_s"
    return filled(boxes, {n: db.execute(query, (source, n)).fetchall() for n in set(boxes["track"].tolist())})


def read_mot(path: Path, no_score: float = 1) -> np.ndarray:
    """Returns the people in a file of boxes as rows (N, 7). Ids that are negative or huge are numbered anew."""
    boxes = read_boxes(path)
    people = boxes.select(boxes.is_person)
    ids = people.ids
    if ((ids < UNTRACKED) | (ids > EXACT_IDS)).any():
        ids = np.where(ids == UNTRACKED, UNTRACKED, np.unique(ids, return_inverse=True)[1])
    return np.column_stack([people.frames, ids, people.xywh, np.nan_to_num(people.scores, nan=no_score)])


def corners(rows: np.ndarray) -> np.ndarray:
    """The rows' boxes as xyxy."""
    return np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])


def pairs(majors: ArrayLike, minors: ArrayLike) -> np.ndarray:
    """Returns keys that sort by one number and then by another, as complex numbers do."""
    return np.column_stack([majors, minors]).astype(float).view(complex)[:, 0]


def ranges(firsts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the whole numbers of many ranges, one range after another, and which range each is of."""
    lengths = np.maximum(ends - firsts, 0)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return np.arange(len(owners)) + (firsts - lengths.cumsum() + lengths)[owners], owners


def _fill(seen: np.ndarray, spans: Mapping[int, list[tuple[float, int]]]) -> np.ndarray:
    """Takes boxes in order of track. DISTANCE is how many frames a row lies from a box that was really seen."""
    tracks, firsts, counts = np.unique(seen["track"], return_index=True, return_counts=True)
    frames, owners = ranges(seen["frame"][firsts], seen["frame"][firsts + counts - 1] + 1)
    # On one axis, with the tracks far apart, a single interpolation serves all.
    spots, known = frames + TRACKS_APART * owners, seen["frame"] + TRACKS_APART * np.arange(len(tracks)).repeat(counts)
    left, top, right, bottom, score, times_s = (
        np.interp(spots, known, column) for column in (*seen["xyxy"].T, seen["score"], seen["time_s"])
    )
    after = np.searchsorted(known, spots)
    before = np.maximum(after - 1, 0)
    nearest = np.where(known[after] - spots <= spots - known[before], after, before)
    table = np.array([(n, *span) for n, track in enumerate(tracks.tolist()) for span in spans[track]])
    starts, earliest = pairs(table[:, 0], table[:, 1]), np.searchsorted(table[:, 0], owners)
    by_box, own = (
        table[np.maximum(np.searchsorted(starts, pairs(owners, at_s), "right") - 1, earliest), 2]
        for at_s in (seen["time_s"][nearest], times_s)
    )
    identities = np.where(own == NOBODY, NOBODY, by_box)  # no box is nearest in a forgotten interval
    box = left, top, right - left, bottom - top
    return np.column_stack([frames, identities, *box, score, times_s, tracks[owners], np.abs(known[nearest] - spots)])


def _one_box_each(rows: np.ndarray) -> np.ndarray:
    """A person can start a second track while their first is filled over a gap. The better-seen box stays."""
    rows = rows[np.lexsort((-rows[:, 6], rows[:, DISTANCE], rows[:, 1], rows[:, 0]))]
    is_first = np.diff(rows[:, :2], axis=0, prepend=np.nan).astype(bool).any(1)
    return rows[is_first, :DISTANCE]
