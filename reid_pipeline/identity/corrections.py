"""What users' corrections do to the gallery.

A correction pins every sighting that its people have. The linker moves no pinned sighting, and never merges two
people who both have one. They can still gain sightings, and swallow somebody whom no user has spoken of.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from math import inf

from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.types import Event, Request, Stretch


class Corrector:
    """Users speak of the ids that were announced. If ids are not revised, those are not the gallery's own."""

    def __init__(self, gallery: Gallery, new_identity: Callable[[], int], revises: bool) -> None:
        self._gallery, self._new_identity, self._revises = gallery, new_identity, revises

    def correct(self, request: Request, now_s: float) -> list[Event]:
        """A merge, a split, a staff tag, or the undoing of one."""
        identity, previous = request.identity, request.previous
        answer = partial(Event, time_s=now_s, correction=request.name, made_s=request.made_s)
        if request.kind == "undone":
            return [answer("undone", identity=identity), *self._undo(request, now_s)]
        if identity == previous:  # the linker got there first
            return []
        self._pin(request.name, self.shown_as(identity) + self.shown_as(previous))
        if request.kind == "split":
            (split,) = self._move(request.stretches, identity, self._new_identity(), now_s)
            return [replace(split, correction=request.name, made_s=request.made_s)]
        if previous is None:
            return [answer("staff", identity=identity)]
        return [replace(self._merge(identity, previous, now_s), correction=request.name, made_s=request.made_s)]

    def shown_as(self, identity: int | None) -> list[Sighting]:
        if identity is None:
            return []
        if self._revises:
            return self._gallery.sightings_of(identity)
        return [sighting for sighting in self._gallery.sightings.values() if sighting.announced == identity]

    def within(self, stretches: Iterable[Stretch]) -> list[Sighting]:
        return within(self._gallery.sightings.values(), stretches)

    def _undo(self, request: Request, now_s: float) -> list[Event]:
        for sighting in self._gallery.sightings.values():
            if request.name in sighting.pins:
                sighting.pins = [name for name in sighting.pins if name != request.name]
                self._gallery.changed.add(sighting.serial)
        if request.previous in (None, request.identity):
            return []
        assert request.previous is not None
        if request.stretches:
            return self._move(request.stretches, request.previous, request.identity, now_s)
        return [self._merge(request.identity, request.previous, now_s)]

    def _pin(self, name: str, sightings: Iterable[Sighting]) -> None:
        for sighting in sightings:
            sighting.pins = [*sighting.pins, name]
            self._gallery.changed.add(sighting.serial)

    def _merge(self, identity: int, other: int, now_s: float) -> Event:
        older, younger = sorted((identity, other))
        self._show(self.shown_as(older) + self.shown_as(younger), older)
        return Event("merged", now_s, older, younger)

    def _move(self, stretches: tuple[Stretch, ...], previous: int, identity: int, now_s: float) -> list[Event]:
        self._show(self.within(stretches), identity)
        return [
            Event("split", now_s, identity, previous, track, start_s, None if until_s == inf else until_s)
            for track, start_s, until_s in stretches
        ]

    def _show(self, sightings: list[Sighting], identity: int) -> None:
        own = identity if self._revises else self._new_identity()
        for sighting in sightings:
            self._gallery.assign(sighting, own)
            sighting.announced = None if self._revises else identity


def within(sightings: Iterable[Sighting], stretches: Iterable[Stretch]) -> list[Sighting]:
    """Those that start in one of the stretches."""
    by_track = defaultdict(list)
    for stretch in stretches:
        by_track[stretch.track].append(stretch)
    return [s for s in sightings if any(stretch.holds(s.track, s.start_s) for stretch in by_track.get(s.track, ()))]


def is_pinned(sightings: Iterable[Sighting]) -> bool:
    return any(sighting.pins for sighting in sightings)
