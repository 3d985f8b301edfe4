"""Correcting the ids of a results folder, whether or not a run is writing to it.

A correction is a request in the store. The linker answers it with events, and every results folder follows those.
If no run has this folder, that work is done here.
"""

import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from maf_core import InputError
from reid_pipeline.analytics.reader import NotFoundError
from reid_pipeline.config import Config
from reid_pipeline.linking.replica import store_position
from reid_pipeline.linking.site import LEASE_WAIT_S, Site
from reid_pipeline.maintenance.relink import reopen_store
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.erasing import NOBODY, UNWIPED, empty_log
from reid_pipeline.store.protocol import Store
from reid_pipeline.types import Request, Track

ANSWER_S = 60.0
POLL_S = 0.05


class Corrections:
    """Each method returns once the results show its effect. Any thread may call them."""

    def __init__(self, results: Path, overrides: Sequence[str] = ()) -> None:
        self._results, self._overrides = results, overrides

    def merge(self, identity: int, other: int) -> str:
        """Say that two ids are one person, and return the correction's name. The older id survives."""

        def plan(database: ResultsDatabase) -> Request:
            older, younger = sorted(_person(database, given) for given in (identity, other))
            if older == younger:
                raise InputError(f"{identity} and {other} are the same person already; choose another id")
            return Request("merged", _name(), older, younger)

        return self._ask(plan)

    def split(self, track: Track, time_s: float) -> str:
        """Give the sighting of a track at this moment an id of its own."""

        def plan(database: ResultsDatabase) -> Request:
            if (identity := database.identities.identity_at(track, time_s)) is None:
                raise NotFoundError("there is no such sighting")
            if len(stretches := database.identities.stretches_of(identity)) == 1:
                raise InputError(f"this is the only sighting of person {identity}, so it has an id of its own already")
            return Request("split", _name(), identity, stretches=tuple(s for s in stretches if s.holds(track, time_s)))

        return self._ask(plan)

    def tag_staff(self, identity: int) -> str:
        """Leave a person out of the counts."""

        def plan(database: ResultsDatabase) -> Request:
            if database.corrections.is_staff(person := _person(database, identity)):
                raise InputError(f"person {identity} is tagged as staff already")
            return Request("staff", _name(), person)

        return self._ask(plan)

    def undo(self, name: str) -> None:
        """What it moved goes back. What its people have gained since stays with them."""
        self._ask(lambda database: _undoing(database, name))

    def forget(self, identity: int) -> list[Path]:
        """Erase a person for good. Returns the annotated videos that showed them, which are deleted."""

        def plan(database: ResultsDatabase) -> Request:
            person = _person(database, identity)
            return Request("forgotten", _name(), person, stretches=database.identities.stretches_of(person))

        videos = sorted((self._results / folder.VIDEO).glob("*.mp4"))
        self._ask(plan)
        return [video for video in videos if not video.exists()]

    def _ask(self, plan: Callable[[ResultsDatabase], Request]) -> str:
        with (
            folder.room_in(self._results),
            closing(folder.open_results(self._results)) as database,
            reopen_store(self._results, database, self._overrides) as (config, store),
        ):
            with database.connection as db:
                db.execute("BEGIN")  # one snapshot
                request = replace(plan(database), made_s=time.time(), after=store_position(database))
            self._submit(request, config, database, store)
            if request.kind == "forgotten" and not empty_log(database.connection, ANSWER_S):
                raise InputError(
                    f"{self._results}: the person is forgotten, but a program that is reading {folder.DATABASE} "
                    "keeps their bytes in its write-ahead log; close that program"
                )
            if request.kind == "merged" and database.corrections.named(request.name) is None:
                raise InputError(f"the linker has just merged {request.identity} and {request.previous} by itself")
        return request.name

    def _submit(self, request: Request, config: Config, database: ResultsDatabase, store: Store) -> None:
        deadline, is_sent, answered_at = time.monotonic() + ANSWER_S, False, None
        while time.monotonic() < deadline:
            with (
                suppress(folder.FolderTaken),
                folder.locked(self._results),
                closing(Site(config, self._results, database, store)) as site,
            ):
                if not is_sent:  # only now, since a store that is not these results' has been refused
                    store.submit(request)
                    is_sent = True
                site.drain(threading.Event(), LEASE_WAIT_S)
            if not is_sent:
                store.submit(request)
                is_sent = True
            if answered_at is None and all(waiting.key != request.key for waiting in store.requests()):
                answered_at = store.last_event()
            if answered_at is not None and store_position(database) >= answered_at and _is_wiped(database):
                return
            time.sleep(POLL_S)
        raise InputError(f"{self._results}: the run is too busy to answer; the request is kept, and it will act on it")


def _name() -> str:
    return uuid.uuid4().hex[:12]


def _is_wiped(database: ResultsDatabase) -> bool:
    return database.meta().get(UNWIPED) is None


def _person(database: ResultsDatabase, identity: int) -> int:
    """An alias stands for the id that it was merged into."""
    if not NOBODY < identity < 2**63 or not database.identities.stretches_of(database.identities.resolve(identity)):
        raise NotFoundError(f"nobody has the id {identity}")
    return database.identities.resolve(identity)


def _undoing(database: ResultsDatabase, name: str) -> Request:
    if (correction := database.corrections.named(name)) is None:
        raise NotFoundError("there is no such correction")
    if correction.undone:
        raise InputError("this correction is undone already")
    holder = database.identities.resolve(correction.identity)
    if correction.previous is None:
        return Request("undone", name, holder)
    if database.corrections.is_built_on(correction):
        raise InputError("a later merge or split builds on this correction; undo that one first")
    back = correction.previous if correction.kind == "merged" else database.identities.resolve(correction.previous)
    if not database.identities.stretches_of(back) and correction.kind == "split":
        raise InputError(f"person {correction.previous} is no longer in the results, so this split cannot be undone")
    if correction.kind == "split" and not database.identities.has_aliases(holder):  # the id is the split's alone
        return Request("undone", name, back, holder)
    moved = database.corrections.moved(correction, holder)
    return Request("undone", name, back, holder if moved else None, moved)
