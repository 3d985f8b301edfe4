"""Making a user's request of the ledger, whether or not a run is writing to the results.

The request goes into the store, the linker answers it with events, and every results folder follows those. If no run
has this folder, that work is done here.
"""

import json
import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.errors import NotFoundError
from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.identity.records import encode_request
from reid_pipeline.identity.requests import Request, decide
from reid_pipeline.linking.service import ANSWERS
from reid_pipeline.linking.site import LEASE_WAIT_S
from reid_pipeline.maintenance.sites import reopen_site, reopen_store
from reid_pipeline.results import folder
from reid_pipeline.results.database import FORMAT_VERSION, ResultsDatabase
from reid_pipeline.results.erasing import UNWIPED
from reid_pipeline.results.meta import revision
from reid_pipeline.sqlite import connect
from reid_pipeline.types import Track

ANSWER_S = 60.0
POLL_S = 0.05
LOST = "store: has lost its data, and the request with it; ask again"
TOGETHER = """
SELECT a.camera FROM sightings AS a JOIN sightings AS b ON a.source = b.source AND a.track != b.track
WHERE a.identity = ? AND b.identity = ? AND a.start_s < b.end_s AND b.start_s < a.end_s
"""


class Requests:
    """Each method returns once the results show its effect. `seen` is the revision of the results that the user saw."""

    def __init__(self, results: Path, config: Config, seen: str | None = None) -> None:
        self._results, self._config, self._seen = results, config, seen

    def merge(self, identity: int, other: int, anyway: bool = False) -> str:
        """Says that two ids are one person, and returns the correction's name. The older id survives."""

        def plan(database: ResultsDatabase) -> dict[str, Any]:
            people = set(map(database.identities.excerpt([identity, other]).resolve, (identity, other)))
            if len(people) > 1 and not anyway and (row := database.connection.execute(TOGETHER, [*people]).fetchone()):
                raise InputError(
                    f"{identity} and {other} are in view of {row[0]} at the same time, so they are two people; split "
                    "off the sighting that is wrong, or merge anyway, which exports only one of their boxes there"
                )
            return {"identities": (identity, other)}

        return self._ask("merge", plan)

    def split(self, track: Track, time_s: float) -> str:
        """Gives the sighting of a track at this moment an id of its own."""

        def plan(database: ResultsDatabase) -> dict[str, Any]:
            query = "SELECT 1 FROM sightings WHERE camera = ? AND startup = ? AND track = ? AND end_s >= ?"
            identity = database.identities.excerpt((), [track]).identity_at(track, time_s)
            if identity is None or not database.connection.execute(query, (*track, time_s)).fetchone():
                raise NotFoundError("there is no such sighting")
            return {"identities": (identity,), "moment": (track, time_s)}

        return self._ask("split", plan)

    def tag_staff(self, identity: int) -> str:
        """Leaves a person out of the counts."""
        return self._ask("staff", lambda _: {"identities": (identity,)})

    def undo(self, name: str) -> None:
        def plan(database: ResultsDatabase) -> dict[str, Any]:
            row = database.connection.execute("SELECT identity, previous FROM corrections WHERE name = ?", [name])
            return {"name": name, "identities": tuple(filter(None, row.fetchone() or ()))}

        self._ask("undo", plan)

    def forget(self, identity: int) -> list[Path]:
        """Erases a person for good. Returns the annotated videos that showed them, which are deleted."""
        videos = sorted((self._results / folder.VIDEO).glob("*.mp4"))
        self._ask("forget", lambda _: {"identities": (identity,)})
        with folder.explained(self._results), closing(connect(self._results / folder.DATABASE)) as db:
            if not db.empty_log(ANSWER_S):
                raise InputError(
                    f"{self._results}: the person is forgotten, but a program that is reading {folder.DATABASE} "
                    "keeps their bytes in its write-ahead log; close that program"
                )
        return [video for video in videos if not video.exists()]

    def _ask(self, kind: Any, plan: Callable[[ResultsDatabase], dict[str, Any]]) -> str:
        key, answered_at = f"{time.time():f}/{uuid.uuid4().hex}", math.inf
        with self._linking() as link, folder.reading_results(self._results) as database:
            request = self._request(kind, plan, database)
            with closing(reopen_store(self._results, self._config, database)) as store:
                store.submit(key, encode_request(request))
                deadline = time.monotonic() + ANSWER_S
                while time.monotonic() < deadline:
                    link()
                    if answered_at == math.inf and key not in store.requests():
                        if cause := json.loads(store.record(ANSWERS) or b"{}").get(key, LOST):
                            raise InputError(cause)
                        answered_at = store.head().events
                    meta = database.meta()
                    if meta["cursor"]["position"] >= answered_at and meta.get(UNWIPED) is None:
                        return request.name
                    time.sleep(POLL_S)
        raise InputError(f"{self._results}: the run has not finished with the request yet, and goes on with it")

    def _request(
        self, kind: Any, plan: Callable[[ResultsDatabase], dict[str, Any]], database: ResultsDatabase
    ) -> Request:
        if database.version < FORMAT_VERSION or "cursor" not in database.meta():
            raise InputError(
                f"{self._results}: its run has not reached the store, or is of an older release; restart it"
            )
        with database.connection as db:
            db.execute("BEGIN")  # one snapshot
            fields: dict[str, Any] = {"name": uuid.uuid4().hex[:12], **plan(database)}
            epoch, _, now = revision(db).partition("-")
            seen = database.identities.excerpt(fields["identities"])
            if kind != "forget":  # whose event must not tell when they were last there
                fields["seen_to_s"] = database.identities.last_seen_s(map(seen.resolve, fields["identities"]))
        request = Request(kind, seen=seen, position=int(now), made_s=time.time(), **fields)
        decide(Ledger(), request, 0)  # what the results alone can reject, they reject at once
        seen_epoch, _, position = (self._seen or f"-{now}").partition("-")
        if seen_epoch not in ("", epoch) or not position.isdecimal():
            raise InputError("the results have changed since you looked; look again, and repeat this if it holds")
        return replace(request, position=min(int(position), request.position))

    @contextmanager
    def _linking(self) -> Iterator[Callable[[], None]]:
        """Yields a function that does the linker's work, as soon as no run has the folder."""
        with ExitStack() as resources:
            site = cache(lambda: resources.enter_context(reopen_site(self._results, self._config))[0])

            def link() -> None:
                with suppress(folder.FolderTaken):
                    site().drain(threading.Event(), LEASE_WAIT_S)

            link()
            yield link
