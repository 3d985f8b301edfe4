import sqlite3
from contextlib import closing

import pytest

from tests.reid_pipeline.samples import box, follow, merged, named, observation


@pytest.fixture
def fold(database):
    def fold(*events):
        follow(database, events)
        return database.identities.spans(1)

    return fold


@pytest.mark.parametrize(
    ("events", "spans"),
    [
        ([named(1)], [(0, 1)]),
        ([named(1), named(2)], [(0, 2)]),
        ([named(1), named(2, start_s=3)], [(0, 1), (3, 2)]),
        ([named(1), named(2, start_s=3, end_s=5)], [(0, 1), (3, 2), (5, 1)]),
        ([named(1), named(2, start_s=4), named(3, start_s=3, end_s=5)], [(0, 1), (3, 3), (5, 2)]),
        ([named(1), named(2, start_s=5), named(3, start_s=3, end_s=5)], [(0, 1), (3, 3), (5, 2)]),
        ([named(1), named(2, start_s=5), named(3, start_s=3)], [(0, 1), (3, 3)]),
        ([named(1), named(2, start_s=5), merged(2, into=1)], [(0, 1), (5, 1)]),
    ],
)
def test_a_later_event_overrules_only_its_own_interval_of_a_track(fold, events, spans):
    assert fold(*events) == {1: spans}


def test_an_alias_follows_its_identity_through_later_merges(fold, tmp_path):
    assert fold(named(3), merged(3, into=2), merged(2, into=1)) == {1: [(0, 1)]}
    with closing(sqlite3.connect(tmp_path / "results.db")) as db:
        assert db.execute("SELECT alias, identity FROM aliases").fetchall() == [(2, 1), (3, 1)]


def test_another_workers_camera_is_logged_and_its_merges_count(fold, database):
    assert fold(named(1, camera="yard"), named(2), merged(2, into=1)) == {1: [(0, 1)]}
    assert database.connection.execute("SELECT count(*) FROM events").fetchone() == (3,)


def test_a_handover_is_a_change_of_camera(fold, database):
    database.add_source("hall", 1, (0, 10))
    database.observations.add(observation(1, [box(1, 1), box(2, 21), box(3, 61), box(4, 61)]))
    database.observations.add(observation(1, [box(1, 41)], camera="hall"))
    fold(named(1), named(1, 2, 2.0), named(1, 1, 4.0, camera="hall"), named(1, 3, 6.0), named(2, 4, 6.0))
    assert (database.identities.count_people(), database.identities.count_handovers()) == (2, 2)
