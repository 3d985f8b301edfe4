"""The results' replica of the ledger. An event is applied to an excerpt, and the changes are written back."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import replace
from itertools import pairwise

from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.identity.purge import Purge
from reid_pipeline.results import activity, events, pins, site_visits, unannounced
from reid_pipeline.results.erasing import SOURCE, erase
from reid_pipeline.sqlite import Connection, among
from reid_pipeline.types import NOBODY, Event, Interval, Track, subtract


class IdentityTables:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def apply(self, event: Event, mirrored: Container[str] = (), erased: tuple[Interval, ...] = ()) -> None:
        """Follows an event, inside the caller's transaction. `erased` completes one that forgets somebody.

        The tracks of `mirrored` cameras are named even if their observations have yet to come.
        """
        is_about_people = event.correction or event.track is None
        query = "SELECT 1 FROM aliases WHERE alias = ?1 UNION ALL SELECT 1 FROM tombstones WHERE identity = ?1"
        is_revived = self._db.execute(query, [event.identity]).fetchone()
        people = filter(None, (event.identity, event.previous, *event.aliases) if is_about_people or is_revived else ())
        ledger = self.excerpt(people, [interval.track for interval in erased or event.moved])
        erased_before = ledger.intervals_of(NOBODY)
        ledger.apply(replace(event, intervals=erased) if erased else event)
        were_staff = staff(self._db) if is_about_people else set()
        self._save(ledger, mirrored)
        if is_about_people:
            unannounced.mark_whole(self._db, were_staff ^ staff(self._db))
        if event.kind == "forgotten":
            erase(self._db, subtract(ledger.intervals_of(NOBODY), erased_before))
            events.purge(self._db, Purge(ledger.intervals_of(NOBODY), ledger.aliases_of(NOBODY)))
            site_visits.forget(self._db, ledger.aliases_of(NOBODY))
            activity.forget(self._db, event, ledger.aliases_of(NOBODY), ledger.intervals_of(NOBODY))
        events.add(self._db, event)

    def last_seen_s(self, identities: Iterable[int]) -> float:
        """Returns where the footage of these people ends, or 0 if they have none."""
        query = f"SELECT max(end_s) FROM sightings WHERE identity {among(set(identities))}"
        return float(self._db.execute(query).fetchone()[0] or 0)

    def excerpt(self, identities: Iterable[int], tracks: Iterable[Track] = ()) -> Ledger:
        """Returns these tracks, and all that concerns the people who have these ids or aliases."""
        ledger, ids, wanted = Ledger(), set(identities), set(tracks)
        if ids:
            ids |= {person for (person,) in self._db.execute(f"SELECT identity FROM aliases WHERE alias {among(ids)}")}
            aliases = f"SELECT * FROM aliases WHERE identity {among(ids)}"
            tombstones = f"SELECT identity, {NOBODY} FROM tombstones WHERE identity {among(ids)}"
            for alias, identity in self._db.execute(f"{aliases} UNION ALL {tombstones}"):
                ledger.put("aliases", alias, identity)
            query = f"SELECT camera, startup, track FROM spans JOIN sources ON id = source WHERE identity {among(ids)}"
            wanted.update(map(Track._make, self._db.execute(query)))
            named = among({*ids, *ledger.aliases})
            pinning = f"SELECT correction FROM spans JOIN pins USING (source, track) WHERE spans.identity {among(ids)}"
            pins.read(self._db, ledger, f"identity {named} OR previous {named} OR id IN ({pinning})")
        for track in wanted:
            query = f"SELECT start_s, identity FROM spans WHERE source = {SOURCE} AND track = ? ORDER BY start_s"
            ledger.put("tracks", track, _intervals(track, self._db.execute(query, track).fetchall()) or None)
        ledger.changed.clear()
        return ledger

    def everything(self) -> Ledger:
        """Returns all tracks and corrections."""
        ledger = Ledger()
        for source, camera, startup in self._db.execute("SELECT id, camera, startup FROM sources").fetchall():
            for number, spans in self.spans(source).items():
                ledger.put("tracks", track := Track(camera, startup, number), _intervals(track, spans))
        pins.read(self._db, ledger)
        return ledger

    def spans(self, source: int) -> dict[int, list[tuple[float, int]]]:
        """Returns for each track when each of its identities begins."""
        spans = defaultdict(list)
        query = "SELECT track, start_s, identity FROM spans WHERE source = ? ORDER BY track, start_s"
        for track, start_s, identity in self._db.execute(query, (source,)):
            spans[track].append((start_s, identity))
        return dict(spans)

    def static_objects(self) -> list[int]:
        return [identity for (identity,) in self._db.execute("SELECT * FROM fixtures")]

    def set_static_objects(self, identities: Iterable[int]) -> None:
        identities = set(identities)
        with self._db as db:
            unannounced.mark_whole(db, identities ^ set(self.static_objects()))
            db.execute("DELETE FROM fixtures")
            db.executemany("INSERT INTO fixtures VALUES (?)", [(identity,) for identity in identities])

    def count_people(self) -> int:
        query = f"SELECT count(DISTINCT identity) FROM spans WHERE identity != {NOBODY} AND identity NOT IN fixtures"
        return self._db.execute(query).fetchone()[0]

    def count_handovers(self) -> int:
        """Returns how often a person came into view in a camera other than the one that last picked them up."""
        before = "lag(camera) OVER (PARTITION BY identity ORDER BY start_s, camera) AS before"
        query = f"SELECT count(*) FROM (SELECT camera, {before} FROM sightings) WHERE camera != before"
        return self._db.execute(query).fetchone()[0]

    def _save(self, ledger: Ledger, mirrored: Container[str]) -> None:
        """Another process's cameras have no source here, so their tracks are left out."""
        db = self._db
        for track in (key for table, key in ledger.changed if table == "tracks"):
            rows = [(interval.start_s, identity, *track) for interval, identity in ledger.tracks[track].items()]
            if track.camera in mirrored:
                query = "INSERT OR IGNORE INTO sources (camera, startup, start_s, end_s) VALUES (?1, ?2, ?3, ?3)"
                db.execute(query, (track.camera, track.startup, rows[0][0]))
            own = f"FROM spans WHERE source = {SOURCE} AND track = ?"
            before = set(db.execute(f"SELECT start_s, identity {own}", track))
            after = {(interval.start_s, identity) for interval, identity in ledger.tracks[track].items()}
            db.execute(f"DELETE {own}", track)
            added = db.executemany(
                "INSERT INTO spans SELECT id, ?5, ?1, ?2 FROM sources WHERE camera = ?3 AND startup = ?4", rows
            )
            if added.rowcount and before != after:
                unannounced.mark(db, {identity for _, identity in before | after}, min(before ^ after)[0])
        for alias in {*ledger.aliases, *(key for table, key in ledger.changed if table == "aliases")}:
            db.execute("DELETE FROM aliases WHERE alias = ?", [alias])
            db.execute("DELETE FROM tombstones WHERE identity = ?", [alias])
            if (identity := ledger.resolve(alias)) == NOBODY:
                db.execute("INSERT INTO tombstones VALUES (?)", [alias])
                db.execute("DELETE FROM fixtures WHERE identity = ?", [alias])
            elif identity != alias:
                db.execute("INSERT INTO aliases VALUES (?, ?)", (alias, identity))
        for name in (key for table, key in ledger.changed if table == "corrections"):
            pins.write(db, name, ledger.corrections.get(name))


def staff(db: sqlite3.Connection) -> set[int]:
    return {identity for (identity,) in db.execute("SELECT identity FROM staff")}


def _intervals(track: Track, spans: list[tuple[float, int]]) -> dict[Interval, int]:
    ends = pairwise([*spans, (math.inf, NOBODY)])
    return {Interval(track, start_s, end_s): identity for (start_s, identity), (end_s, _) in ends}
