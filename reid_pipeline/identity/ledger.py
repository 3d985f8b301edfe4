"""The ledger says who is who. It holds no vectors, and only events change what it says.

The store has the one that decides. The results, the hook and a reader of events.jsonl follow it with `apply`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, replace
from typing import Any, Literal

from reid_pipeline.types import NOBODY, Event, Interval, Track, subtract

Table = Literal["tracks", "aliases", "corrections", "revised", "older"]
TABLES: tuple[Table, ...] = "tracks", "aliases", "corrections", "revised", "older"


@dataclass(frozen=True)
class Correction:
    """A user's word. It pins all the footage that its people had, so that the linker moves none of it."""

    kind: str  # merged, split or staff
    identity: int
    previous: int | None  # the id that was merged away, or split from
    made_s: float
    pinned_to_s: float  # what an open track shows after this, the user has not seen
    moved: tuple[Interval, ...] = ()
    stayed: tuple[Interval, ...] = ()
    aliases: tuple[int, ...] = ()  # that `previous` brought along
    undone: bool = False

    @property
    def pins(self) -> tuple[Interval, ...]:
        return self.moved + self.stayed


class Ledger:
    def __init__(self) -> None:
        self.tracks: dict[Track, dict[Interval, int]] = {}  # in order of time, with NOBODY where somebody was forgotten
        self.aliases: dict[int, int] = {}  # each leads to the id that it was merged into; a tombstone leads to NOBODY
        self.corrections: dict[str, Correction] = {}
        self.revised: dict[int, int] = {}  # the position of the last event that did more than add a track to each id
        self.older: dict[int, bool] = {}  # the ids that have more footage, which this ledger has let go of
        self.next_identity = 1
        self.position = 0  # of the last event
        self.horizon = 0  # up to this position, `revised` may have let go
        self.changed: set[tuple[Table, Any]] = set()  # the entries that differ from what is stored
        self._tracks_of: dict[int, set[Track]] = defaultdict(set)
        self._pins: dict[Track, list[tuple[Interval, float]]] | None = None

    def resolve(self, identity: int) -> int:
        """Returns the id that an alias stands for. Any other stands for itself."""
        while identity in self.aliases:
            identity = self.aliases[identity]
        return identity

    def aliases_of(self, identity: int) -> tuple[int, ...]:
        return tuple(sorted(alias for alias in self.aliases if self.resolve(alias) == identity))

    def intervals_of(self, identity: int | None, tracks: Iterable[Track] | None = None) -> tuple[Interval, ...]:
        own = self._tracks_of.get(identity, set()) if identity is not None else set()
        chosen = sorted(own if tracks is None else own.intersection(tracks))
        return tuple(interval for track in chosen for interval, who in self.tracks[track].items() if who == identity)

    def identity_at(self, track: Track, time_s: float) -> int | None:
        shown = reversed(self.tracks.get(track, {}).items())
        return next((identity or None for interval, identity in shown if interval.holds(time_s)), None)

    def is_pinned(self, track: Track, time_s: float) -> bool:
        if self._pins is None:
            self._pins = defaultdict(list)
            for correction in self.corrections.values():
                for pin in correction.pins:
                    self._pins[pin.track].append((pin, correction.pinned_to_s))
        return any(pin.holds(time_s) and time_s <= to_s for pin, to_s in self._pins.get(track, ()))

    def accept(self, proposals: Iterable[Event]) -> list[Event]:
        """Applies each proposal as it is made, and returns the events that result.

        They name no forgotten footage. An id that is left with none becomes an alias of whoever has some of it now.
        """
        events: list[Event] = []
        for proposal in proposals:
            if proposal.kind == "merged":
                proposal = replace(proposal, intervals=self.intervals_of(proposal.previous))
            for event in proposal.without(self.intervals_of(NOBODY, [proposal.track] if proposal.track else [])):
                self.apply(event)
                events.append(event)
        for loser, split in {event.previous: event for event in events if event.kind == "split"}.items():
            if loser and loser not in self._tracks_of and loser not in self.aliases and loser not in self.older:
                heir = self.identity_at(*split.moved[0][:2]) or NOBODY
                events += self.accept([Event("merged", split.time_s, heir, loser)])
        return events

    def apply(self, event: Event) -> None:
        self.position += 1
        self.next_identity = max(self.next_identity, event.identity + 1)
        if event.kind not in ("new", "matched"):
            for identity in filter(None, (event.identity, event.previous, *event.aliases)):
                self.put("revised", identity, self.position)
        if event.kind == "forgotten":
            self._forget(event)
        elif event.kind == "undone":
            self._revive(event)
        else:
            self._move(event)

    def put(self, table: Table, key: Any, value: Any) -> None:
        """Sets one entry, or with None removes it. Outside this class it is only for loading a stored ledger."""
        entries = getattr(self, table)
        if table == "tracks":
            self._index(key, set(entries.get(key, {}).values()), set((value or {}).values()))
        elif table == "corrections":
            self._pins = None
        if value is None:
            entries.pop(key, None)
        else:
            entries[key] = value
        self.changed.add((table, key))

    def entries(self) -> Iterator[tuple[Table, Any, Any]]:
        return ((table, key, value) for table in TABLES for key, value in getattr(self, table).items())

    def over(self, replica: "Ledger") -> "Ledger":
        """Returns a copy, completed by an up-to-date replica that has the older footage which this has let go of."""
        whole = Ledger()
        whole.next_identity = max(self.next_identity, replica.next_identity)
        for table, key, value in self.entries():
            if table not in ("aliases", "older") or not replica.intervals_of(key):
                whole.put(table, key, value)
        for table, key, value in replica.entries():
            if table == "corrections" and key in self.corrections:  # which may cover cameras that the replica lacks
                value = replace(value, moved=tuple({*value.moved, *self.corrections[key].moved}))
            whole.put(table, key, value)
        return whole

    def let_go(self, needed: Set[Track]) -> None:
        """Drops the other tracks, and all that concerns only them. This changes nobody's id."""
        for track in sorted(set(self.tracks) - needed):
            for identity in set(self.tracks[track].values()):
                self.put("older", identity, True)
            self.put("tracks", track, None)
        for name, correction in list(self.corrections.items()):
            if not any(pin.track in self.tracks for pin in correction.pins):
                self.put("corrections", name, None)
        present = self._tracks_of.keys() - {NOBODY}
        known = {*self.aliases, *self.revised, *self.older}
        for identity in [identity for identity in known if self.resolve(identity) not in present]:
            self.horizon = max(self.horizon, self.revised.get(identity, 0))
            self.put("aliases", identity, None)
            self.put("revised", identity, None)
            self.put("older", identity, None)

    def _move(self, event: Event) -> None:
        identity, previous = event.identity, event.previous
        moved = self.intervals_of(previous) if event.kind == "merged" else event.moved
        if event.correction:
            stayed = subtract(self.intervals_of(identity) + self.intervals_of(previous), moved)
            aliases = self.aliases_of(previous) if previous and event.kind == "merged" else ()
            made = event.kind, identity, previous, event.made_s or 0, event.time_s
            self.put("corrections", event.correction, Correction(*made, tuple({*moved, *event.moved}), stayed, aliases))
        if identity in self.aliases:  # as when a store is back at an old snapshot
            self.put("aliases", identity, None)
        for interval in moved:
            self._name(interval, identity)
        if event.kind == "merged":
            self.put("aliases", previous, identity)
            if previous in self.older:
                self.put("older", identity, True)

    def _revive(self, event: Event) -> None:
        if correction := self.corrections.get(event.correction or ""):
            self.put("corrections", event.correction, replace(correction, moved=(), stayed=(), undone=True))
        self.put("aliases", event.identity, None)
        for alias in event.aliases:
            self.put("aliases", alias, event.identity)

    def _forget(self, event: Event) -> None:
        gone = {event.identity, *event.aliases, *self.aliases_of(event.identity)}
        erased = [*event.intervals, *(interval for identity in gone for interval in self.intervals_of(identity))]
        for interval in erased:
            self._name(interval, NOBODY)
        for identity in gone:
            self.put("aliases", identity, NOBODY)
        for name, old in list(self.corrections.items()):
            left = replace(old, moved=subtract(old.moved, erased), stayed=subtract(old.stayed, erased))
            if {old.identity, old.previous} & gone or (old.moved and not left.moved):
                self.put("corrections", name, None)
            elif left != old:
                self.put("corrections", name, left)

    def _name(self, interval: Interval, identity: int) -> None:
        """What was forgotten stays so."""
        if pieces := interval.without(self.intervals_of(NOBODY, [interval.track])):
            shown = self.tracks.get(interval.track, {})
            kept = [(rest, who) for old, who in shown.items() for rest in old.without(pieces)]
            self.put("tracks", interval.track, dict(sorted(kept + [(piece, identity) for piece in pieces])))

    def _index(self, track: Track, before: set[int], after: set[int]) -> None:
        for identity in after:
            self._tracks_of[identity].add(track)
        for identity in before - after:
            self._tracks_of[identity].remove(track)
            if not self._tracks_of[identity]:
                del self._tracks_of[identity]
