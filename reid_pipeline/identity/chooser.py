"""The decisions that the online linker and the offline pass both make. They change no identity themselves."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from reid_pipeline.identity.evidence import Candidate, Evidence, Judge
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.sighting import Sighting

LOYALTY = 0.5  # log odds in favour of an id that was announced, so that ids do not flicker
LEAVING = 1.0  # and against breaking away from it to a new one
RUN_S = 30.0
LEARN_FROM = 64  # earlier sightings, whose people each could have been the one who arrived
IMPOSSIBLE = -1e6

Run = list[Sighting]
"""Sightings that follow each other on one track, and share an identity or the lack of one."""


class Choice(NamedTuple):
    identity: int | None  # None for somebody new
    evidence: Evidence
    confidence: float  # its share of the odds of all that were weighed


class Chooser:
    def __init__(self, gallery: Gallery, judge: Judge) -> None:
        self.gallery, self.judge = gallery, judge

    def run_ending_in(self, sighting: Sighting) -> Run:
        run = [sighting]
        while (before := self.gallery.sightings.get(run[0].follows or 0)) and before.identity == sighting.identity:
            if sighting.identity is not None and sighting.end_s - before.end_s > RUN_S:
                break
            run.insert(0, before)
        return run

    def choose(self, runs: Sequence[Run]) -> list[Choice]:
        """Who each run shows. They were seen together, so they get different people, and can swap them."""
        moving = {sighting for run in runs for sighting in run}
        owners = [run[0].identity for run in runs]
        others: dict[int, Candidate] = {}
        options: list[dict[int, Evidence]] = []
        for run, own in zip(runs, owners, strict=True):
            candidate = self.candidate(Group(run))
            options.append({})
            for identity in sorted(self.suspects(candidate) | ({own} if own else set())):
                if identity not in others:
                    group = self.gallery.people[identity]
                    rest = Group(s for s in group.sightings if s not in moving) if identity in owners else group
                    others[identity] = self.candidate(rest)
                if not others[identity].group.sightings:
                    if identity == own:
                        options[-1][identity] = Evidence()
                elif evidence := self.weigh(candidate, others[identity]):
                    options[-1][identity] = evidence

        columns: list[int | None] = [*others, *[None] * len(runs)]
        odds = np.array(
            [[_odds(own, found, column) for column in columns] for own, found in zip(owners, options, strict=True)]
        )
        chosen = [columns[column] for column in linear_sum_assignment(odds, maximize=True)[1]]
        return [_choice(identity, found, chosen) for identity, found in zip(chosen, options, strict=True)]

    def best_merge(self, identity: int) -> Choice | None:
        """The other person whom this one is likeliest to be, if that is likely enough."""
        person = self.candidate(self.gallery.people[identity])
        found = {
            other: evidence
            for other in sorted(self.suspects(person) - {identity})
            if (evidence := self.weigh(person, self.candidate(self.gallery.people[other])))
        }
        best = max(found, key=lambda other: found[other].total, default=None)
        return _choice(best, found, []) if best and found[best].total > LOYALTY else None

    def learn_transit(self, arrived: Sighting) -> None:
        """Count where and when each recent person had last been seen, and which of them it was."""
        if arrived.follows is not None or arrived.identity is None:
            return
        earlier = (self.gallery.sightings.get(serial) for serial in range(arrived.serial - LEARN_FROM, arrived.serial))
        for identity in sorted({sighting.identity for sighting in earlier if sighting and sighting.identity}):
            if left := self.gallery.people[identity].neighbours(arrived)[0]:
                self.judge.transits.learn(left, arrived, identity == arrived.identity)

    def candidate(self, group: Group) -> Candidate:
        return Candidate(group, self.gallery.look(group))

    def suspects(self, candidate: Candidate) -> set[int]:
        """The few people worth weighing: those who look alike, and those who were close by."""
        ends = {candidate.group.sightings[0], candidate.group.sightings[-1]}
        close = (identity for sighting in ends for identity in self.gallery.nearby.identities(sighting))
        return {*close, *(self.gallery.alike(candidate.look) if candidate.look else ())}

    def weigh(self, a: Candidate, b: Candidate) -> Evidence | None:
        return self.judge.weigh(a, b, len(self.gallery.people))


def seen_together(runs: Sequence[Run]) -> list[list[Run]]:
    """Sort runs into sets in which each overlaps every other in time."""
    sets: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run[-1].start_s):
        for members in sets:
            if all(min(run[-1].end_s, other[-1].end_s) >= max(run[0].start_s, other[0].start_s) for other in members):
                members.append(run)
                break
        else:
            sets.append([run])
    return sets


def _odds(own: int | None, found: dict[int, Evidence], identity: int | None) -> float:
    if identity is None:
        return 0 if own is None else -LEAVING
    return found[identity].total + LOYALTY * (identity == own) if identity in found else IMPOSSIBLE


def _choice(identity: int | None, found: dict[int, Evidence], taken: Sequence[int | None]) -> Choice:
    evidence = Evidence() if identity is None else found[identity]
    rivals = [0, *(rival.total for other, rival in found.items() if other == identity or other not in taken)]
    return Choice(identity, evidence, math.exp(evidence.total - np.logaddexp.reduce(rivals)))
