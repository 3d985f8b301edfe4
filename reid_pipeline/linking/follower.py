"""Bringing the store's events to a replica, and noticing when the store has lost data."""

import json
import logging
from typing import NamedTuple, Protocol

from maf_core import InputError
from reid_pipeline.codec import decode_intervals
from reid_pipeline.identity.records import ERASED, LEDGER, read_ledger
from reid_pipeline.store.protocol import Head, Store
from reid_pipeline.types import Event, Interval, Observation

UNHEARD_IDS = 1000  # that a store may have given before it lost its data, without a replica hearing of them

log = logging.getLogger(__name__)


class Cursor(NamedTuple):
    """How far a replica has followed."""

    position: int = 0
    time_s: float | None = None  # of the event at that position
    highest: int = 0  # of all the ids that it has heard of
    epochs: tuple[str, ...] = ()  # all that it has followed, with the present one last


class Replica(Protocol):
    """What follows the ledger: a results folder, or the hook's roster."""

    cursor: Cursor | None  # with none, it starts at the store's present
    is_wiping: bool  # it is rewriting its files, which takes minutes if they are large

    def keep(self, observations: list[Observation]) -> None:
        """Takes this process's own observations, before the store has them."""

    def mirror(self, store: Store, head: Head) -> bool:
        """Copies some of the other processes' observations. Returns False if there were none."""

    def follow(self, events: list[Event], cursor: Cursor, erased: tuple[Interval, ...]) -> list[Event]:
        """Applies events and moves the cursor in one step. Returns those that its user should hear of."""


def join(store: Store, head: Head, cursor: Cursor | None, survives_loss: bool) -> Cursor:
    """Returns where to go on from. A store that has lost data is first kept from giving its ids again."""
    if cursor is None:
        highest = (
            read_ledger({LEDGER: store.record(LEDGER)}).next_identity - 1
        )  # first, so that all later ids are higher
        cursor = Cursor((head := store.head()).events, None, highest)
    cursor = cursor._replace(epochs=tuple(cursor.epochs))
    is_same = cursor.epochs[-1:] in ((), (head.epoch,))
    if is_same and head.events >= cursor.position:
        at = cursor.position
        if any(
            position == at and cursor.time_s not in (None, e.time_s) for position, e in store.events(max(at - 1, 0), 1)
        ):
            raise reused()
        return cursor if cursor.epochs else cursor._replace(epochs=(store.reserve(cursor.highest).epoch,))
    if not survives_loss:
        raise InputError(
            "the store no longer holds the events of these results; name the one that they were made with, "
            "as with --set store=URL, or process the footage again with --overwrite"
        )
    log.warning("The store has lost data. The people whom it no longer knows get new ids.")
    went_back = is_same or head.epoch in cursor.epochs
    head = store.reserve(cursor.highest + UNHEARD_IDS * max(len(cursor.epochs), 1), head.epoch if went_back else None)
    is_heir = any(head.epoch.startswith(own[-32:]) for own in cursor.epochs[-1:])  # so its positions compare with ours
    return Cursor(
        min(cursor.position, head.since) if is_heir else head.since, None, cursor.highest, (*cursor.epochs, head.epoch)
    )


def advance(cursor: Cursor, head: Head, batch: list[tuple[int, Event]]) -> Cursor:
    """Returns the cursor after some more events."""
    if not batch:  # all that was left has been purged
        return cursor._replace(position=head.events, time_s=None)
    if 0 < cursor.position < head.trimmed:
        log.warning(
            "The store no longer has %d events that came meanwhile. Repeat any `forget`.",
            head.trimmed - cursor.position,
        )
    if any(event.kind == "new" and event.identity <= cursor.highest for _, event in batch):
        raise reused()
    highest = max(cursor.highest, *(event.identity for _, event in batch))
    return cursor._replace(position=batch[-1][0], time_s=batch[-1][1].time_s, highest=highest)


def erased_in(store: Store) -> tuple[Interval, ...]:
    """No event names forgotten footage any more, so a replica that was away learns of it here."""
    return decode_intervals(json.loads(store.record(ERASED) or b"[]"))


def reused() -> InputError:
    return InputError(
        "store: has lost data, and has since given to others the ids that are known here; go on with another --output"
    )
