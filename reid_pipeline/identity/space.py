"""The space in which a site's sightings are compared. It is blind to the embeddings' offset and scale."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.tuning import PEOPLE, PRIOR_CASES

DIRECTIONS = 48  # that are shrunk
ROWS = 200  # the most sightings that are looked at for them
SITE = ""  # the key of the mean over all cameras


@dataclass(frozen=True)
class Space:
    """An embedding loses its camera's mean and most of its noise, gains a coordinate, and is scaled to length 1.

    The mean of a few people is partly those people, so taking it out leaves strangers pointing apart, and one person
    as mere noise. The last coordinate, which all share, stands for what was taken out too much.
    """

    means: Mapping[str, np.ndarray]  # (D,) by camera
    noise: np.ndarray  # (K, D): orthogonal rows, whose squared length is the share of their direction that goes
    shared: float = 0.0  # the last coordinate
    _known: dict[int, tuple[np.ndarray | None, np.ndarray]] = field(default_factory=dict, init=False, compare=False)

    def units(self, sightings: Sequence[Sighting]) -> np.ndarray:
        """Returns unit rows (N, D + 1), for sightings that have clips."""
        return np.array(self.rows(sightings))

    def rows(self, sightings: Sequence[Sighting]) -> list[np.ndarray]:
        """Returns the same one by one. Each is worked out once, and must not be changed."""
        known = self._known
        if new := [s for s in sightings if s.serial not in known or known[s.serial][0] is not s.embedding]:
            rows = np.empty((len(new), self.noise.shape[1] + 1), np.float32)
            rows[:, :-1], rows[:, -1] = self.centred(new), self.shared
            rows /= np.sqrt(np.vecdot(rows, rows))[:, None]
            known.update((s.serial, (s.embedding, row)) for s, row in zip(new, rows, strict=True))
        return [known[sighting.serial][1] for sighting in sightings]

    def centred(self, sightings: Sequence[Sighting]) -> np.ndarray:
        """Returns rows (N, D) as they are before the last coordinate."""
        rows = np.array([s.embedding - self.means.get(s.camera, self.means[SITE]) for s in sightings])
        return rows - rows @ self.noise.T @ self.noise


def fit_space(sightings: Sequence[Sighting], changes: np.ndarray) -> Space:
    """Takes sightings that have clips, and how embeddings changed along tracks (M, D)."""
    # Means are over people, not clips: somebody who stays all day counts once, and a glimpse counts less.
    stays: dict[object, float] = defaultdict(float)
    for sighting in sightings:
        stays[sighting.camera, sighting.identity or sighting.track] += sighting.weight
    shares = np.array([s.weight / (stays[s.camera, s.identity or s.track] + 1) for s in sightings], np.float32)
    rows: dict[str, list[int]] = defaultdict(list)
    for row, sighting in enumerate(sightings):
        rows[sighting.camera].append(row)
    sums = {camera: shares[own] @ np.array([sightings[row].embedding for row in own]) for camera, own in rows.items()}
    means = {SITE: np.sum(list(sums.values()), axis=0) / shares.sum()}
    for camera, own in rows.items():
        means[camera] = (sums[camera] + PRIOR_CASES * means[SITE]) / (shares[own].sum() + PRIOR_CASES)

    # What many people share, such as dark trousers, says little about any one. A few people cannot show what that is.
    step = 1 + len(sightings) // ROWS
    centred, shares = Space(means, changes[:0]).centred(sightings[::step]), shares[::step]
    people = _levelled(centred) * np.sqrt(shares * min(shares.sum() / PEOPLE, PEOPLE / shares.sum()))[:, None]
    return Space(means, fit_noise(changes, people))


def _levelled(rows: np.ndarray) -> np.ndarray:
    """Scales rows to a length of at most 1, so that no one slip of a tracker rules."""
    lengths = np.square(rows).sum(1, keepdims=True)
    return rows / np.sqrt(np.maximum(lengths, lengths.sum() / max(len(rows), 1)) + 1e-12)


def fit_noise(changes: np.ndarray, *more: np.ndarray) -> np.ndarray:
    """Returns a space's noise for changes along tracks (M, D) and more rows. This is within-class whitening (WCCN)."""
    rows = np.vstack([_levelled(changes), *more])
    variances, mixes = (part[..., -DIRECTIONS:] for part in np.linalg.eigh(rows @ rows.T))
    kept = (1 + variances.clip(0)) ** -0.5
    return (mixes * np.sqrt((1 - kept) / variances.clip(1e-6))).T @ rows
