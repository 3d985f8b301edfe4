"""What a site's own sightings say about its embeddings.

Every site labels its own data: the clips of one track show one person, and two boxes in one frame show two.
"""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from reid_pipeline.codec import pack, unpack
from reid_pipeline.identity.odds import tempered
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.space import Space, fit_space
from reid_pipeline.identity.tuning import HALF_WEIGHT, LOOK_ALIKES, OWN_SPREAD, PRIOR_CASES, UNKNOWN_VARIANCE

RECORD = "calibration"

# Samples, so that the work does not grow with the site.
PER_CAMERA = 256  # sightings, spread over the gallery
NEWEST = 400  # sightings
CHANGES = 200


@dataclass(frozen=True, eq=False)
class Calibration:
    space: Space | None  # None until there is a clip
    same: float  # the similarity of two perfect sightings of one person
    spread: float  # of strangers' similarities, around 0
    last_serial: int  # of the sightings that it was made from

    def odds(self, similarity: float, expected: float) -> float:
        """Returns the log odds of a cosine for one person, who would have `expected`, against strangers, who have 0.

        The odds are even where it is as many spreads from either. A cosine near 1 has less room to vary.
        """
        own = OWN_SPREAD * math.sqrt(1 - expected**2)
        strangers = max(self.spread, LOOK_ALIKES * expected)
        even = expected * strangers / (strangers + own)
        return tempered(expected * (similarity - even) / (strangers * own))


def calibrate(cameras: Mapping[str, dict[int, Sighting]]) -> Calibration:
    """Takes each camera's sightings by serial, oldest first."""
    steps = {camera: 1 + len(own) // PER_CAMERA for camera, own in sorted(cameras.items())}
    sample = [s for camera, step in steps.items() for s in list(cameras[camera].values())[::-step]]
    last_serial = max((sighting.serial for sighting in sample), default=0)

    backward = heapq.merge(*(reversed(own.values()) for own in cameras.values()), key=lambda s: -s.serial)
    if not (newest := list(islice((sighting for sighting in backward if sighting.weight), NEWEST))[::-1]):
        return Calibration(None, 1 - OWN_SPREAD, OWN_SPREAD, last_serial)
    one_person = _equal([s.identity or s.track for s in newest])
    space = fit_space([s for s in sample if s.weight] or newest, _changes(newest))
    least_variance = 0.0 if _any_in_one_frame(newest) else _guess_variance(newest)
    space = replace(space, shared=_shared(space.centred(newest), ~one_person, least_variance))

    units = space.units(newest)
    similarities = units @ units.T
    apart = similarities[np.triu(~one_person)]  # those in one frame are too few, and often companions who dress alike
    spread = math.sqrt((float(apart @ apart) + PRIOR_CASES * OWN_SPREAD**2) / (len(apart) + PRIOR_CASES))
    variance = max(_variance(newest, ~one_person), least_variance, 1e-8)
    same = _same(newest, similarities, one_person, 1 - _within(newest) / variance)
    return Calibration(space, same, spread, last_serial)


def shown(sighting: Sighting) -> float:
    """Returns how much of its person a sighting shows, from 0 to 1. More clips of one view soon add nothing."""
    return sighting.weight / (sighting.weight + HALF_WEIGHT)


def clarity(sightings: Sequence[Sighting]) -> np.ndarray:
    """Returns the factor (N,) by which each sighting's cosines fall short of a perfect one's."""
    return np.sqrt(np.array([shown(sighting) for sighting in sightings], np.float32))


def encode_calibration(calibration: Calibration) -> bytes | None:
    if (space := calibration.space) is None:
        return None
    header = vars(calibration) | {"space": [list(space.means), space.shared]}
    return pack(header, [array.astype("<f4").tobytes() for array in (space.noise, *space.means.values())])


def decode_calibration(record: bytes) -> Calibration:
    fields, blobs = unpack(record)
    (cameras, shared), (noise, *means) = fields.pop("space"), (np.frombuffer(blob, "<f4").copy() for blob in blobs)
    space = Space(dict(zip(cameras, means, strict=True)), noise.reshape(-1, len(means[0])), shared)
    return Calibration(space, fields["same"], fields["spread"], fields["last_serial"])


def _any_in_one_frame(sightings: Sequence[Sighting]) -> bool:
    """Tells whether any two were two boxes in one frame."""
    starts_s, ends_s = np.array([(sighting.start_s, sighting.end_s) for sighting in sightings]).T
    together = (starts_s[:, None] <= ends_s) & (ends_s[:, None] >= starts_s)
    return bool((together & _equal([s.track[:2] for s in sightings]) & ~_equal([s.track for s in sightings])).any())


def _changes(sightings: Sequence[Sighting]) -> np.ndarray:
    """Returns how embeddings changed (M, D) within sightings, and over the cuts at which the tracker held on."""
    embeddings = {s.serial: (s.identity, s.embedding) for s in sightings if s.embedding is not None}
    changes = []
    for sighting in sightings:
        if sighting.change is not None:
            changes.append(sighting.change)
        if sighting.is_settled and (before := embeddings.get(sighting.follows or 0)) and before[0] == sighting.identity:
            changes.append(sighting.embedding - before[1])
    return np.array(changes[-CHANGES:], np.float32).reshape(-1, len(embeddings[sightings[0].serial][1]))


def _guess_variance(sightings: Sequence[Sighting]) -> float:
    """Until two people share a frame, all tracks may show one person, and then they say nothing of strangers.

    Strangers are taken to differ as they usually do, and later three times as much as a track's clips do.
    """
    fading = UNKNOWN_VARIANCE * PRIOR_CASES / len({sighting.track for sighting in sightings})
    return min(max(fading, 3 * _within(sightings)), UNKNOWN_VARIANCE)


def _within(sightings: Sequence[Sighting]) -> float:
    """Returns the variance of the clips of one track."""
    return float(np.mean([s.change @ s.change / 2 for s in sightings if s.change is not None] or 0))


def _variance(sightings: Sequence[Sighting], two_people: np.ndarray) -> float:
    """Returns the variance of the embeddings of different people."""
    rows = np.array([sighting.embedding for sighting in sightings])
    products = rows @ rows.T
    return float((products.diagonal() - products)[two_people].sum() / max(two_people.sum(), 1))


def _shared(centred: np.ndarray, two_people: np.ndarray, least_variance: float) -> float:
    """Returns the last coordinate that puts strangers at a similarity of 0."""
    products = centred @ centred.T
    opposed = -float(np.median(products[two_people])) if two_people.any() else 0.0
    return math.sqrt(max(opposed, least_variance - float(products.diagonal().mean()), 1e-8))


def _same(sightings: Sequence[Sighting], similarities: np.ndarray, one_person: np.ndarray, in_tracks: float) -> float:
    """Pairs within a track are too easy, and only set a limit. Below it, people's different tracks count.

    Those alone would flatter too, since the linker finds the easiest, and each missed link would make the next harder.
    """
    pairs, clear = one_person & ~_equal([s.track for s in sightings]), clarity(sightings)
    shares = pairs / (PRIOR_CASES + (one_person * pairs.sum(1)).sum(1))[:, None]  # each person counts once at most
    found, possible = (shares * similarities).sum(), clear @ shares @ clear
    linked = float((found + PRIOR_CASES * in_tracks) / (possible + PRIOR_CASES))
    return max(min(linked, in_tracks, 1 - OWN_SPREAD), OWN_SPREAD)


def _equal(values: Sequence[object]) -> np.ndarray:
    numbers: dict[object, int] = {}
    codes = np.array([numbers.setdefault(value, len(numbers)) for value in values])
    return codes[:, None] == codes
