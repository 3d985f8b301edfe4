"""What a site's own sightings say about its embeddings and its visitors.

Every site labels its own data: the clips of one track show one person, and two boxes in one frame show two.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from reid_pipeline.codec import pack, unpack
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.likeness import similarity_odds
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.space import Space, fit_space
from reid_pipeline.identity.tuning import HALF_WEIGHT

RECORD = "calibration"

# Samples, so that the work does not grow with the site.
PER_CAMERA = 256  # sightings, spread over the gallery
NEWEST = 400  # sightings
CHANGES = 200
EARLIER = 32  # sightings
ROUNDS = 3

# The share of returns is bounded, or missed links would lead to more missed ones, and wrong links to more wrong ones.
LEAST_RETURNS, MOST_RETURNS = 0.5, 0.8
SURE_RETURN = 20.0  # log odds, for a track that was linked

# What is assumed until the site has shown better, each with how much evidence it is worth.
USUAL_VARIANCE, VARIANCE_TRACKS = 0.6, 4
USUAL_SPREAD, SPREAD_PAIRS = 0.15, 10
USUAL_SAME, SAME_PEOPLE = 0.6, 3
USUAL_RETURNS, RETURNS_TRACKS = 2 / 3, 8


@dataclass(frozen=True, eq=False)
class Calibration:
    space: Space | None  # None until there is a clip
    same: float  # the similarity of two perfect sightings of one person
    spread: float  # of strangers' similarities, around 0
    returns: Mapping[str, float]  # by camera: the share of its tracks that show somebody known
    people: Mapping[str, int]  # by camera: about how many it has seen
    last_serial: int  # of the sightings that it was made from


def calibrate(cameras: Mapping[str, dict[int, Sighting]], people: Mapping[int, Group]) -> Calibration:
    """Takes each camera's sightings by serial, oldest first."""
    steps = {camera: 1 + len(own) // PER_CAMERA for camera, own in sorted(cameras.items())}
    sample = [s for camera, step in steps.items() for s in list(cameras[camera].values())[::-step]]
    sampled = Counter(camera for camera, _ in {(s.camera, s.identity) for s in sample if s.identity})
    seen = {camera: min(count * steps[camera], len(people)) for camera, count in sampled.items()}
    last_serial = max((sighting.serial for sighting in sample), default=0)

    newest = [s for own in cameras.values() for s in islice((s for s in reversed(own.values()) if s.weight), NEWEST)]
    if not (newest := sorted(newest, key=lambda sighting: sighting.serial)[-NEWEST:]):
        return Calibration(None, USUAL_SAME, USUAL_SPREAD, {}, seen, last_serial)
    strangers, one_person = _in_one_frame(newest), _equal([s.identity or s.track for s in newest])
    space = fit_space([s for s in sample if s.weight] or newest, _changes(newest))
    least_variance = 0.0 if strangers.any() else _guess_variance(newest)
    space = replace(space, shared=_shared(space.centred(newest), ~one_person, least_variance))

    units = space.units(newest)
    similarities = units @ units.T
    apart = similarities[np.triu(strangers)]
    spread = math.sqrt((float(apart @ apart) + SPREAD_PAIRS * USUAL_SPREAD**2) / (len(apart) + SPREAD_PAIRS))
    same = _same(newest, similarities, one_person)
    returns = _returns(_arrivals(newest, people, similarities, same, spread))
    return Calibration(space, same, spread, returns, seen, last_serial)


def clarity(sightings: Sequence[Sighting]) -> np.ndarray:
    """Returns how much of its person each sighting shows, from 0 to 1. More clips of one view soon add nothing."""
    weights = np.array([sighting.weight for sighting in sightings], np.float32)
    return np.sqrt(weights / (weights + HALF_WEIGHT))


def encode_calibration(calibration: Calibration) -> bytes | None:
    if (space := calibration.space) is None:
        return None
    header = vars(calibration) | {"space": [list(space.means), space.shared]}
    return pack(header, [array.astype("<f4").tobytes() for array in (space.noise, *space.means.values())])


def decode_calibration(record: bytes) -> Calibration:
    fields, blobs = unpack(record)
    (cameras, shared), (noise, *means) = fields.pop("space"), (np.frombuffer(blob, "<f4").copy() for blob in blobs)
    space = Space(dict(zip(cameras, means, strict=True)), noise.reshape(-1, len(means[0])), shared)
    return Calibration(space, **fields)


def _in_one_frame(sightings: Sequence[Sighting]) -> np.ndarray:
    """Returns a mask (N, N) of the pairs that were two boxes in one frame."""
    starts_s, ends_s = np.array([(sighting.start_s, sighting.end_s) for sighting in sightings]).T
    together = (starts_s[:, None] <= ends_s) & (ends_s[:, None] >= starts_s)
    return together & _equal([s.track[:2] for s in sightings]) & ~_equal([s.track for s in sightings])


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
    within = [float(s.change @ s.change) / 2 for s in sightings if s.change is not None] or [0.0]
    fading = USUAL_VARIANCE * VARIANCE_TRACKS / len({sighting.track for sighting in sightings})
    return min(max(fading, 3 * sum(within) / len(within)), USUAL_VARIANCE)


def _shared(centred: np.ndarray, two_people: np.ndarray, least_variance: float) -> float:
    """Returns the last coordinate that puts strangers at a similarity of 0."""
    products = centred @ centred.T
    opposed = -float(np.median(products[two_people])) if two_people.any() else 0.0
    return math.sqrt(max(opposed, least_variance - float(products.diagonal().mean()), 1e-8))


def _same(sightings: Sequence[Sighting], similarities: np.ndarray, one_person: np.ndarray) -> float:
    """Pairs within a track are too easy, so this goes by the pairs of a person's different tracks."""
    pairs, clear = one_person & ~_equal([s.track for s in sightings]), clarity(sightings)
    shares = pairs / (4 + (one_person * pairs.sum(1)).sum(1))[:, None]  # each person counts once at most
    found, possible = (shares * similarities).sum(), clear @ shares @ clear
    return max(float((found + SAME_PEOPLE * USUAL_SAME) / (possible + SAME_PEOPLE)), USUAL_SPREAD)


def _arrivals(
    sightings: Sequence[Sighting], people: Mapping[int, Group], similarities: np.ndarray, same: float, spread: float
) -> list[tuple[str, float]]:
    """Returns each track's camera, and how much likelier its appearance is for a return than for somebody new.

    One that was not linked may be a return all the same. To count it as new would make the next link harder still.
    """
    arrivals, clear = [], clarity(sightings)
    for row, sighting in enumerate(sightings):
        if sighting.identity is None or sighting.follows is not None:
            continue
        odds = [SURE_RETURN]
        if people[sighting.identity].sightings[0] is sighting:
            earlier = slice(max(row - EARLIER, 0), row)
            pairs = zip(similarities[row, earlier].tolist(), (same * clear[row] * clear[earlier]).tolist(), strict=True)
            odds = [similarity_odds(similarity, expected, spread) for similarity, expected in pairs]
        arrivals.append((sighting.camera, sum(map(math.exp, odds)) / (len(odds) or 1)))
    return arrivals


def _returns(arrivals: Sequence[tuple[str, float]]) -> dict[str, float]:
    """Estimates the site's share by expectation-maximisation, and shrinks each camera's toward it."""
    cameras, ratios = np.array([camera for camera, _ in arrivals]), np.array([ratio for _, ratio in arrivals])
    site = USUAL_RETURNS
    for _ in range(ROUNDS):
        known = site * ratios / (site * ratios + 1 - site)
        site = _shrunk(known, USUAL_RETURNS)
    return {camera: _shrunk(known[cameras == camera], site) for camera in cameras.tolist()}


def _shrunk(known: np.ndarray, usual: float) -> float:
    share = float(known.sum() + RETURNS_TRACKS * usual) / (len(known) + RETURNS_TRACKS)
    return min(max(share, LEAST_RETURNS), MOST_RETURNS)


def _equal(values: Sequence[object]) -> np.ndarray:
    numbers: dict[object, int] = {}
    codes = np.array([numbers.setdefault(value, len(numbers)) for value in values])
    return codes[:, None] == codes
