"""The decisions that the online linker and the offline pass both make. They change no identity themselves."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from scipy.optimize import linear_sum_assignment

from reid_pipeline.identity.evidence import Candidate, Evidence, Judge
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.identity.tuning import LOYALTY

IMPOSSIBLE = -1e6

Chain = list[Sighting]
"""Sightings that follow each other on one track, and share an identity or the lack of one."""


class Choice(NamedTuple):
    identity: int | None  # None for somebody new
    evidence: Evidence
    confidence: float  # the probability that it is right, among all who were weighed and somebody new
    has_rival: bool  # another person is likelier than somebody new, too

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
        people, moving = self.gallery.people, [sighting for chain in chains for sighting in chain]
        rest = {
            identity: people[identity].without(s for s in moving if s.identity == identity)
            for identity in {sighting.identity for sighting in moving}
            if identity is not None
        }
        options = []
        for chain in chains:
            candidate, own, found = self.candidate(Group(chain)), chain[0].identity, {}
            for identity in sorted(self.suspects(candidate) | ({own} if own else set())):
                if not (person := rest.get(identity) or people[identity]).sightings:
                    if identity == own:
                        found[identity] = Evidence()
                elif evidence := self.weigh(candidate, self.candidate(person)):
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
    if identity is None:
        return -LOYALTY
    return found[identity].total + LOYALTY * (identity == chain[0].identity) if identity in found else IMPOSSIBLE


def _choice(identity: int | None, found: dict[int, Evidence], taken: Sequence[int | None]) -> Choice:
    evidence = Evidence() if identity is None else found[identity]
    free = (rival for other, rival in found.items() if other == identity or other not in taken)
    rivals = [0, *(rival.total for rival in free if any(rival))]  # no evidence at all is "somebody new" again
    most = max(rivals)
    confidence = math.exp(evidence.total - most) / sum(math.exp(odds - most) for odds in rivals)
    return Choice(identity, evidence, confidence, sum(odds > 0 for odds in rivals) > (evidence.total > 0))
