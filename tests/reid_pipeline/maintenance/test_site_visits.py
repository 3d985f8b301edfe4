"""Counts from the visits that are kept equal those from the sightings and the boxes."""

import heapq
import math
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from reid_pipeline.analytics.counts import count
from reid_pipeline.analytics.kept import keep_counts
from reid_pipeline.analytics.paths import Paths
from reid_pipeline.analytics.reader import ALWAYS, Period, Reader, reading
from reid_pipeline.maintenance.activity import ActivityWriter
from reid_pipeline.results import site_visits
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.expiring import expire_results
from reid_pipeline.results.meta import write_meta
from reid_pipeline.types import Event, Interval, Observation, Track
from tests.reid_pipeline.analytics.bustle import bustle, bustling_site, write_bustle
from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results
from tests.reid_pipeline.samples import follow

PERIODS = ALWAYS, Period(NOON_S + 130.3, NOON_S + 170)
SITE = bustling_site()


def counted(db):
    return [count(Reader(db, SITE), period) for period in PERIODS]


def derived(db):
    """Counts in a copy that has no kept visits, and whose activity log is of no use."""
    with closing(sqlite3.connect(":memory:")) as copy:
        db.backup(copy)
        copy.executescript("DROP TABLE site_visits; DROP TABLE coverage; DELETE FROM meta WHERE key LIKE 'activity%'")
        return counted(copy)


def kept_tracks(db):
    return set(site_visits.read(db, -math.inf, math.inf)[1]["track"].tolist()) - {0}


@pytest.fixture
def database(tmp_path):
    write_bustle(tmp_path, 4, SITE)
    with closing(ResultsDatabase(tmp_path / "results.db")) as database:
        ActivityWriter(SITE, database).finish()
        yield database


def test_finished_results_are_counted_without_following_anybody(database, monkeypatch):
    expected = derived(database.connection)
    monkeypatch.delattr(Paths, "_paths")
    database.connection.execute("DELETE FROM spans")
    assert counted(database.connection) == expected


def test_a_correction_counts_at_once_and_also_when_it_has_been_kept(database):
    db, before = database.connection, None
    for event in Event("merged", NOON_S + 400, 2, 3), Event("staff", NOON_S + 400, 5, correction="tag", made_s=0):
        follow(database, [event])
        assert counted(db) == (expected := derived(db)) != before
        ActivityWriter(SITE, database).finish()
        assert counted(db) == (before := expected)


def test_a_live_sites_counts_are_right_while_people_come_and_go(tmp_path, monkeypatch):
    monkeypatch.setattr("reid_pipeline.analytics.stays.AWAY_S", 5.0)  # so that some have left
    monkeypatch.setattr("reid_pipeline.analytics.activity.AWAY_S", 5.0)
    monkeypatch.setattr("reid_pipeline.maintenance.activity.SILENT_S", math.inf)
    with closing(ResultsDatabase(tmp_path / "results.db")) as database:
        database.set_meta(live=True)
        db, writer, kept = database.connection, ActivityWriter(SITE, database), []
        for index, item in enumerate(heapq.merge(*bustle(5), key=lambda item: item.time_s)):
            database.observations.add(item) if isinstance(item, Observation) else follow(database, [item])
            if index % 20 == 0:
                writer.work()
            if index % 110 == 109:
                assert counted(db) == derived(db)
                kept.append(len(kept_tracks(db)))
    assert 0 < max(kept) < 40


def test_expired_footage_leaves_the_kept_visits(database):
    with database.connection as db:
        for from_s in range(NOON_S, NOON_S + 180, 60):
            keep_counts(db, SITE, from_s, from_s + 60)
            write_meta(db, counted_until_s=from_s + 60)
            expire_results(db, from_s)
    assert counted(db) == derived(db)
    assert site_visits.read(db, -math.inf, math.inf)[1]["end_s"].min() >= NOON_S + 120
    assert db.execute("SELECT min(first_s) FROM coverage").fetchone() == (NOON_S + 120.8,)


def test_a_later_visit_keeps_no_time_or_place_of_one_that_has_expired(tmp_path):
    write_results(tmp_path, [Walk(1, "lobby", 0, 2), Walk(1, "hall", 900, 902)], SITE)
    with closing(ResultsDatabase(tmp_path / "results.db")) as database:
        database.finish_source(*database.sources("lobby"), 0, None)
        database.finish_source(*database.sources("hall"), 0, None)
        ActivityWriter(SITE, database).finish()
        with database.connection as db:
            expire_results(db, NOON_S + 600)
        assert site_visits.read(db, -math.inf, math.inf)[1]["start_s"].min() == NOON_S + 900


def test_forgotten_footage_is_not_kept_under_an_id_that_it_had_before(tmp_path):
    write_results(tmp_path, [Walk(1, "lobby", 0, 2), Walk(1, "lobby", 9, 11), Walk(2, "lobby", 20, 22)], SITE)
    with closing(ResultsDatabase(tmp_path / "results.db")) as database:
        database.finish_source(*database.sources("lobby"), 0, None)
        database.finish_source(*database.sources("hall"), 0, None)
        ActivityWriter(SITE, database).finish()
        assert kept_tracks(database.connection) == {1, 2, 3}
        follow(database, [Event("split", NOON_S + 30, 3, 1, track := Track("lobby", 1, 2), NOON_S + 9)])
        with database.connection as db:
            database.identities.apply(Event("forgotten", NOON_S + 31, 3), erased=(Interval(track, NOON_S + 9),))
        stored = b"".join(deeds for (deeds,) in db.execute("SELECT deeds FROM site_visits"))
    assert set(np.frombuffer(stored, site_visits.DEED)["track"].tolist()) == {0, 3}


def test_a_long_visit_is_found_hours_after_its_start(tmp_path, monkeypatch):
    write_results(tmp_path, [Walk(1, "lobby", n, n + 0.4) for n in range(0, 8000, 50)], config := site(["lobby"]))
    with closing(ResultsDatabase(tmp_path / "results.db")) as database:
        database.finish_source(*database.sources("lobby"), 0, None)
        ActivityWriter(config, database).finish()
    monkeypatch.delattr(Paths, "people")
    with reading(tmp_path, config) as reader:
        assert count(reader, Period(NOON_S + 7000, NOON_S + 7100)).cameras[0].visits == 2


def test_results_that_lack_the_derived_tables_get_them(database, tmp_path):
    db = database.connection
    expected = counted(db)
    for table in "sketches", "coverage", "site_visits", "deed_keys":
        db.execute(f"DROP TABLE {table}")
    for (trigger,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
        db.execute(f"DROP TRIGGER {trigger}")
    db.executescript(f"DELETE FROM meta WHERE key = '{site_visits.COMPLETE}'")
    with closing(ResultsDatabase(tmp_path / "results.db")) as reopened:
        ActivityWriter(SITE, reopened)
        assert (counted(reopened.connection), len(kept_tracks(reopened.connection))) == (expected, 40)
