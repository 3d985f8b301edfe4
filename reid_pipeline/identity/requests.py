"""What users can ask of the ledger, and how it answers."""

from dataclasses import dataclass, replace
from typing import Literal

from maf_core import InputError
from reid_pipeline.errors import NotFoundError
from reid_pipeline.identity.ledger import Correction, Ledger
from reid_pipeline.types import NOBODY, Event, Track


@dataclass(frozen=True)
class Request:
    """What a user wants, and what they saw."""

    kind: Literal["merge", "split", "staff", "undo", "forget"]
    name: str  # of the correction that it makes or undoes
    identities: tuple[int, ...]  # whom it is about
    seen: Ledger  # their entries in the user's replica
    position: int  # of the last event that the user knew of
    made_s: float
    moment: tuple[Track, float] | None = None  # in the interval to split off
    seen_to_s: float = 0.0  # where their footage ends, which a linker that has lost its store does not know


def decide(ledger: Ledger, request: Request, time_s: float) -> list[Event]:
    """Returns the events that carry a request out, or raises InputError to reject it. It changes neither argument."""
    for identity in (*request.identities, *map(request.seen.resolve, request.identities)):
        if ledger.revised.get(identity, ledger.horizon) > request.position:
            raise InputError(f"person {identity} has changed since you looked; look again, and repeat this if it holds")
    known = ledger.over(request.seen)
    answer = Event("staff", time_s, NOBODY, correction=request.name, made_s=request.made_s)
    action = {"merge": _merge, "split": _split, "staff": _tag, "undo": _undo, "forget": _forget}[request.kind]
    return known.accept(action(known, request, answer))


def _merge(ledger: Ledger, request: Request, answer: Event) -> list[Event]:
    older, younger = sorted(_person(ledger, identity) for identity in request.identities)
    if older == younger:
        raise InputError("{} and {} are the same person already; choose another id".format(*request.identities))
    return [replace(answer, kind="merged", identity=older, previous=younger)]


def _split(ledger: Ledger, request: Request, answer: Event) -> list[Event]:
    assert request.moment is not None
    track, time_s = request.moment
    own = ledger.intervals_of(person := _person(ledger, *request.identities))
    if (chosen := next((each for each in own if each.track == track and each.holds(time_s)), None)) is None:
        raise NotFoundError("there is no such sighting")
    if len(own) == 1:
        raise InputError(f"this is the only sighting of person {person}, so it has an id of its own already")
    return [replace(answer, kind="split", identity=ledger.next_identity, previous=person).about(chosen)]


def _tag(ledger: Ledger, request: Request, answer: Event) -> list[Event]:
    person = _person(ledger, *request.identities)
    tags = (made for made in ledger.corrections.values() if made.kind == "staff" and not made.undone)
    if any(ledger.resolve(tag.identity) == person for tag in tags):
        raise InputError(f"person {person} is tagged as staff already")
    return [replace(answer, identity=person)]


def _undo(ledger: Ledger, request: Request, answer: Event) -> list[Event]:
    """What the correction moved goes back. What its people have gained since stays with them."""
    if (made := ledger.corrections.get(request.name)) is None:
        raise NotFoundError("there is no such correction")
    if made.undone:
        raise InputError("this correction is undone already")
    undone = replace(answer, kind="undone", identity=(holder := ledger.resolve(made.identity)))
    if made.previous is None:
        return [undone]
    if any(_builds_on(later, made) for later in ledger.corrections.values()):
        raise InputError("a later merge or split builds on this correction; undo that one first")
    back = made.previous if made.kind == "merged" else ledger.resolve(made.previous)
    if made.kind == "split" and not ledger.intervals_of(back):
        raise InputError(f"person {made.previous} is no longer in the results, so this split cannot be undone")
    moved = [piece for interval in ledger.intervals_of(holder) for piece in interval.within(made.moved)]
    if back == holder or not moved:
        return [undone]
    aliases = tuple(alias for alias in made.aliases if ledger.resolve(alias) == holder)
    returned = Event("split", answer.time_s, back, holder)
    return [replace(undone, identity=back, aliases=aliases), *map(returned.about, moved)]


def _forget(ledger: Ledger, request: Request, answer: Event) -> list[Event]:
    """This cannot be undone, so an alias does not stand for its person here."""
    (identity,) = request.identities
    if (person := _person(ledger, identity)) != identity:
        raise InputError(
            f"{identity} has been merged into person {person}; look at them, and forget that id if it fits"
        )
    intervals, aliases = ledger.intervals_of(person), ledger.aliases_of(person)
    return [replace(answer, kind="forgotten", identity=person, correction=None, intervals=intervals, aliases=aliases)]


def _person(ledger: Ledger, identity: int) -> int:
    if (person := ledger.resolve(identity)) == NOBODY or not ledger.intervals_of(person):
        raise NotFoundError(
            f"nobody has the id {identity}" + (", which was forgotten" if identity and not person else "")
        )
    return person


def _builds_on(later: Correction, earlier: Correction) -> bool:
    return later.made_s > earlier.made_s and any(interval.within(earlier.pins) for interval in later.moved)
