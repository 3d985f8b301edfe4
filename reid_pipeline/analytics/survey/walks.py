"""Each camera's newest sightings as paths in its picture, and which of them look alike in two cameras."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

from reid_pipeline.analytics.reader import Period, Reader, SightingRow, feet
from reid_pipeline.results.coordinates import read_coordinates
from reid_pipeline.results.vectors import decode_embedding

MOST_WALKS = 400  # of each camera, so that a survey of a month takes no longer than one of an hour
LONGEST_S = 60.0  # of one walk
UNCENTRED = 10  # walks: with this many, half of a camera's mean embedding is taken for its colour cast
WALKED_HEIGHTS = 0.4  # what moves less may be a mannequin, and agrees with any shift of a clock
FALSE_MATCHES = 0.1  # the share of the sure matches that may be strangers


@dataclass(frozen=True)
class Walk:
    """One sighting's boxes, in the rows of `Reader.boxes`."""

    boxes: np.ndarray
    embedding: np.ndarray | None

    @property
    def times_s(self) -> np.ndarray:
        return self.boxes[:, 0]

    @cached_property
    def places(self) -> np.ndarray:
        """Holds rows of the feet's x and y, the box's height, and 1 if the feet are in the picture."""
        return np.column_stack([feet(self.boxes), self.boxes[:, 4] - self.boxes[:, 2], self.boxes[:, 5]])

    def at(self, times_s: np.ndarray) -> np.ndarray:
        """Returns the rows of `places` at these times. Before and after the walk, no feet are in the picture."""
        return np.column_stack([np.interp(times_s, self.times_s, column, 0, 0) for column in self.places.T])


@dataclass(frozen=True)
class View:
    """What one camera saw."""

    camera: str
    size: tuple[float, float]
    walks: list[Walk]

    @cached_property
    def spans_s(self) -> np.ndarray:
        """Holds each walk's start and end, as (N, 2)."""
        return np.array([walk.times_s[[0, -1]] for walk in self.walks]).reshape(-1, 2)

    @cached_property
    def has_walked(self) -> list[bool]:
        return [travel(walk.places) >= WALKED_HEIGHTS for walk in self.walks]


def read_view(reader: Reader, camera: str) -> View:
    sightings = reader.sightings("camera = ? ORDER BY start_s DESC LIMIT ?", camera, MOST_WALKS)
    walks = [walk for sighting in list(sightings) if len((walk := _read_walk(reader, sighting)).boxes)]
    if known := read_coordinates(reader.db, camera):
        return View(camera, (known.width, known.height), walks)
    width, height = np.max([(1, 1), *(walk.boxes[:, 3:5].max(0) for walk in walks)], axis=0)
    return View(camera, (width, height), walks)


def travel(places: np.ndarray) -> float:
    """Returns how far the feet range, in body heights. The ends are left out, since a covered box jumps."""
    low, high = np.quantile(places[:, :2], [0.1, 0.9], axis=0)
    return float(np.hypot(*(high - low)) / np.median(places[:, 2]))


def together_s(a: np.ndarray, b: np.ndarray, shift_s: float | np.ndarray = 0.0) -> np.ndarray:
    """Returns for how long spans (..., 2) coincide once those of `b` are shifted. A gap is negative."""
    return np.minimum(a[..., 1], b[..., 1] + shift_s) - np.maximum(a[..., 0], b[..., 0] + shift_s)


def likeness(a: View, b: View) -> np.ndarray:
    """Returns (A, B) distances from how alike strangers are in the two cameras, in their own spreads."""
    scores = np.zeros((len(a.walks), len(b.walks)))
    rows, columns = ([n for n, walk in enumerate(view.walks) if walk.embedding is not None] for view in (a, b))
    if rows and columns:
        cosines = _centred(a, rows) @ _centred(b, columns).T
        scores[np.ix_(rows, columns)] = (cosines - np.median(cosines)) / (cosines.std() or np.inf)
    return scores


def best_matches(scores: np.ndarray) -> np.ndarray:
    """Returns (N, 2) pairs of walks, in which one is the other's best match."""
    is_best = (scores == scores.max(0, initial=0)) | (scores == scores.max(1, initial=0)[:, None])
    return np.argwhere(is_best & (scores > 0))


def sure_matches(a: View, b: View, scores: np.ndarray) -> np.ndarray:
    """Returns the pairs of walkers that are too alike to be strangers, by Benjamini and Hochberg's procedure."""
    pairs = np.argwhere(np.outer(a.has_walked, b.has_walked))
    if not len(pairs):
        return pairs
    return pairs[stats.false_discovery_control(stats.norm.sf(scores[*pairs.T])) < FALSE_MATCHES]


def _centred(view: View, numbers: list[int]) -> np.ndarray:
    embeddings = np.array([view.walks[number].embedding for number in numbers])
    embeddings -= embeddings.sum(0) / (len(numbers) + UNCENTRED)
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)


def _read_walk(reader: Reader, sighting: SightingRow) -> Walk:
    clips = reader.db.execute(
        "SELECT quality, embedding FROM clips "
        "WHERE source = ? AND track = ? AND time_s >= ? AND time_s < ? AND embedding NOT NULL",
        (sighting.source, sighting.track, sighting.start_s, sighting.until_s),
    ).fetchall()
    embedding = None
    if clips:
        weights = [max(quality, 0.01) for quality, _ in clips]
        embedding = np.average([decode_embedding(blob) for _, blob in clips], axis=0, weights=weights)
    return Walk(reader.boxes_of(sighting.within(Period(end_s=sighting.start_s + LONGEST_S))), embedding)
