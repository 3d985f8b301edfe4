"""Finding a site's layout from its results: overlaps, clock offsets, a shared floor and transit times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import combinations
from statistics import mode
from typing import Any

import numpy as np

from reid_pipeline.addresses import is_live
from reid_pipeline.analytics.reader import Reader
from reid_pipeline.analytics.survey import transits
from reid_pipeline.analytics.survey.advice import advise
from reid_pipeline.analytics.survey.ground import fit_ground
from reid_pipeline.analytics.survey.pairs import Pair, compare
from reid_pipeline.analytics.survey.stamps import read_edges
from reid_pipeline.analytics.survey.walks import View, read_view

AGREED_S = 0.15  # clocks that are closer are left alone, since boxes show no finer shift
LIVE_OFFSET_S, RECORDED_OFFSET_S = 60, 86400  # the most that the config takes
FLOORS_APART_M = 100  # floors that no view joins must not lie on each other


@dataclass
class Survey:
    config: dict[str, Any]  # keys of cameras.yaml, with each camera by its id
    evidence: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)


def survey(reader: Reader) -> Survey:
    cameras = reader.config.cameras
    views = {camera.id: read_view(reader, camera.id) for camera in cameras}
    edges_of = lru_cache(64)(partial(read_edges, reader))
    pairs = [compare(a, b, edges_of) for a, b in combinations(views.values(), 2)]
    pairs.sort(key=lambda pair: -pair.witnesses)
    found = Survey({"cameras": [{"id": camera.id, "offset_s": camera.offset_s} for camera in cameras]})
    found.evidence += [f"{' and '.join(pair.cameras)}: {pair.finding}" for pair in pairs]
    shifts_s = _set_clocks(reader, pairs, found)
    _set_floors(reader, views, pairs, found)
    _set_overlaps(reader, pairs, found)
    _set_transits(reader, pairs, shifts_s, found)
    found.advice += [f"{camera}: {advice}" for camera, view in views.items() for advice in advise(reader, view)]
    return found


def _set_clocks(reader: Reader, pairs: Sequence[Pair], found: Survey) -> dict[str, float]:
    """Returns what it has added to each camera's times. Among cameras whose clocks compare, most keep theirs."""
    shifts_s: dict[str, float] = {}
    for camera in reader.config.cameras:
        if camera.id not in shifts_s:
            group = {camera.id: 0.0}
            for known, new, pair in _tree([camera.id], [pair for pair in pairs if pair.shift_s is not None]):
                shift_s = pair.shift_s if pair.shift_s and abs(pair.shift_s) > AGREED_S else 0
                group[new] = round(group[known] + (shift_s if new == pair.cameras[1] else -shift_s), 2)
            usual_s = mode(group.values())
            shifts_s |= {name: shift_s - usual_s for name, shift_s in group.items()}
    for camera, entry in zip(reader.config.cameras, found.config["cameras"], strict=True):
        offset_s = round(camera.offset_s + shifts_s[camera.id], 3)
        if abs(offset_s) <= (LIVE_OFFSET_S if is_live(camera.source) else RECORDED_OFFSET_S):
            entry["offset_s"] = offset_s
        else:
            found.advice.append(f"{camera.id}: its times need {offset_s:+} s, more than offset_s takes. Set its clock.")
    return shifts_s


def _set_floors(reader: Reader, views: dict[str, View], pairs: Sequence[Pair], found: Survey) -> None:
    """A homography that the config has stays, and lends its floor to the cameras that overlap with it."""
    given = {camera.id: np.array(camera.homography) for camera in reader.config.cameras if camera.homography}
    floors, fitted = dict(given), [pair for pair in pairs if pair.homography is not None]

    def spread(roots: list[str]) -> None:
        for known, new, pair in _tree(roots, fitted):
            assert pair.homography is not None
            floors[new] = floors[known] @ np.linalg.matrix_power(pair.homography, 1 if new == pair.cameras[1] else -1)

    spread(list(given))
    for root in (pair.cameras[0] for pair in fitted if pair.cameras[0] not in floors):
        floors[root] = np.array([[1, 0, FLOORS_APART_M * len(floors)], [0, 1, 0], [0, 0, 1]]) @ fit_ground(views[root])
        found.evidence.append(f"{root}: the floor's metres are rough, since they are from how tall people look here.")
        spread([root])
    for entry in found.config["cameras"]:
        if entry["id"] in floors.keys() - given.keys():
            (width, height), floor = views[entry["id"]].size, floors[entry["id"]]
            floor = floor / (floor[2] @ [width / 2, height, 1])
            entry["homography"] = [[float(f"{value:.7g}") for value in row] for row in floor.round(12) + 0]


def _set_overlaps(reader: Reader, pairs: Sequence[Pair], found: Survey) -> None:
    """The key rules out every pair that it lacks, so it also lists those that are in doubt or were declared."""
    if any(pair.overlaps for pair in pairs):
        declared = [list(group) for group in reader.config.overlaps or ()]
        new = [pair for pair in pairs if not any(set(pair.cameras) <= set(group) for group in declared)]
        found.config["overlaps"] = declared + [list(pair.cameras) for pair in new if pair.overlaps is not False]
        if any(pair.overlaps is None for pair in new):
            found.evidence.append("overlaps also lists the pairs in doubt, since it rules out all that it lacks.")


def _set_transits(reader: Reader, pairs: Sequence[Pair], shifts_s: dict[str, float], found: Survey) -> None:
    """It gives no `min_s`, which would rule out the right person as soon as a clock drifts."""
    gaps_s, walks = transits.read_gaps(reader, shifts_s), [t.model_dump(mode="json") for t in reader.config.transits]
    for a, b in (pair.cameras for pair in pairs if not pair.overlaps):
        there_s, back_s = gaps_s.get((a, b), []), gaps_s.get((b, a), [])
        both_s = there_s + back_s
        if shift_s := transits.lopsided_s(there_s, back_s):
            found.advice.append(
                f"{b}: the walk from {a} takes {np.median(there_s):.1f} s, and back {np.median(back_s):.1f} s. "
                f"If it is the same way, the clocks differ: add about {shift_s:+.1f} s to this camera's offset_s."
            )
        if len(both_s) >= transits.FEW:
            low_s, usual_s, high_s = np.quantile(both_s, [0.25, 0.5, 0.75])
            found.evidence.append(
                f"{a} and {b}: {len(both_s)} handovers usually took {usual_s:.1f} s, half of them {low_s:.1f} to "
                f"{high_s:.1f} s."
            )
            if high_s > 0 and all(set(walk["between"]) != {a, b} for walk in walks):
                walks.append(
                    {"between": [a, b], "max_s": max(map(transits.longest_usual_s, filter(None, [there_s, back_s])))}
                )
        elif both_s:
            found.evidence.append(f"{a} and {b}: under {transits.FEW} handovers are too little for a transit time.")
    if walks:
        found.config["transits"] = walks


def _tree(roots: list[str], pairs: Sequence[Pair]) -> Iterator[tuple[str, str, Pair]]:
    """Yields each camera that the pairs lead to, after the one that it is reached from. Earlier pairs are preferred."""
    reached = set(roots)
    while pair := next((pair for pair in pairs if len(reached.intersection(pair.cameras)) == 1), None):
        known, new = pair.cameras if pair.cameras[0] in reached else pair.cameras[::-1]
        reached.add(new)
        yield known, new, pair
