"""The decisions that the online linker and the offline pass both make. They change no identity themselves."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from reid_pipeline.identity.evidence import Candidate, Evidence, Judge
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.sighting import Sighting

LOYALTY = math.log(2)  # an announced id gives way only to one that is twice as likely, so that ids do not flicker
IMPOSSIBLE = -1e6

Chain = list[Sighting]
"""Sightings that follow each other on one track, and share an identity or the lack of one."""


class Choice(NamedTuple):
    identity: int | None  # None for somebody new
    evidence: Evidence
    confidence: float  # the probability that it is right, among all who were weighed and somebody new

    def grounds(self) -> dict[str, Any]:
        """As the fields of an event."""
        return {"confidence": round(self.confidence, 3), "evidence": self.evidence.by_cue()}


class Chooser:
    def __init__(self, gallery: Gallery, judge: Judge) -> None:
        self.gallery, self.judge = gallery, judge

    def choose(self, chains: Sequence[Chain]) -> list[Choice]:
        """Who each chain shows. They were seen together, so they get different people, and can swap them."""
        options = self._options(chains)
        columns = [*dict.fromkeys(identity for found in options for identity in found), *[None] * len(chains)]
        odds = [
            [_odds(chain, found, column) for column in columns] for chain, found in zip(chains, options, strict=True)
        ]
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

    def explain(self, chain: Chain) -> Choice:
        """What speaks for the identity that a chain has."""
        (found,) = self._options([chain])
        return _choice(chain[0].identity if chain[0].identity in found else None, found, [])

    def candidate(self, group: Group) -> Candidate:
        return Candidate(group, self.gallery.appearance(group))

    def suspects(self, candidate: Candidate) -> set[int]:
        """The few people worth weighing: those who look alike, and those who were close by."""
        ends = {candidate.group.sightings[0], candidate.group.sightings[-1]}
        close = (identity for sighting in ends for identity in self.gallery.nearby.identities(sighting))
        return {*close, *(self.gallery.alike(candidate.appearance) if candidate.appearance else ())}

    def weigh(self, a: Candidate, b: Candidate) -> Evidence | None:
        return self.judge.weigh(a, b, self.gallery.calibration)

    def _options(self, chains: Sequence[Chain]) -> list[dict[int, Evidence]]:
        """For each chain, the people whom it could show, weighed as they would be without any of the chains."""

        @cache
        def person(identity: int) -> Candidate:
            group, moving = (
                self.gallery.people[identity],
                [s for chain in chains for s in chain if s.identity == identity],
            )
            return self.candidate(group.without(moving) if moving else group)

        options = []
        for chain in chains:
            candidate, own, found = self.candidate(Group(chain)), chain[0].identity, {}
            for identity in sorted(self.suspects(candidate) | ({own} if own else set())):
                if not person(identity).group.sightings:
                    if identity == own:
                        found[identity] = Evidence()
                elif evidence := self.weigh(candidate, person(identity)):
                    found[identity] = evidence
            options.append(found)
        return options


def seen_together(chains: Sequence[Chain]) -> list[list[Chain]]:
    """Sort chains into sets in which each overlaps every other in time."""
    sets: list[list[Chain]] = []
    for chain in sorted(chains, key=lambda chain: chain[-1].start_s):
        for members in sets:
            if all(
                min(chain[-1].end_s, other[-1].end_s) >= max(chain[0].start_s, other[0].start_s) for other in members
            ):
                members.append(chain)
                break
        else:
            sets.append([chain])
    return sets


def _odds(chain: Chain, found: dict[int, Evidence], identity: int | None) -> float:
    own = chain[0].identity
    if identity is None:
        return 0 if own is None else -LOYALTY
    return found[identity].total + LOYALTY * (identity == own) if identity in found else IMPOSSIBLE


def _choice(identity: int | None, found: dict[int, Evidence], taken: Sequence[int | None]) -> Choice:
    evidence = Evidence() if identity is None else found[identity]
    free = (rival for other, rival in found.items() if other == identity or other not in taken)
    rivals = [0, *(rival.total for rival in free if rival != Evidence())]  # no evidence at all is "somebody new" again
    return Choice(identity, evidence, math.exp(evidence.total - np.logaddexp.reduce(rivals)))
