import sqlite3
from contextlib import closing

import pytest

from maf_core import InputError
from reid_pipeline.analytics.coverage import footage
from reid_pipeline.analytics.reader import Reader
from reid_pipeline.results.database import ResultsDatabase
from tests.reid_pipeline.samples import contents, full_observation, observation


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(statement).fetchall()


def test_an_observation_is_kept_whole_and_once(database, tmp_path):
    source = database.add_source("entrée", 1, (0, 10))
    database.observations.add(full_observation())
    database.observations.add(full_observation())
    (stored,) = database.observations.all()
    assert contents(stored, crops=False) == contents(full_observation(), crops=False)
    assert database.observations.boxes(source.id)["track"].tolist() == [1, 0, 2]
    assert execute(tmp_path / "results.db", "SELECT jpeg FROM crops") == [(b"\xff\xd8one",), (b"\x00two",)]


def test_observations_come_back_in_order_of_time_then_camera(database):
    database.add_source("hall", 1, (0, 10))
    for camera, sequence in ("lobby", 1), ("lobby", 2), ("hall", 1):
        database.observations.add(observation(sequence, camera=camera))
    assert [(o.time_s, o.camera) for o in database.observations.all()] == [(1, "hall"), (1, "lobby"), (2, "lobby")]


def test_footage_is_known_whatever_the_order_in_which_it_came(database):
    database.observations.add(*map(observation, (7, 8, 9, 1, 2, 20, 22, 21, 3, 5, 4, 6)))
    assert footage(Reader(database.connection, None), "lobby").tolist() == [[1, 10], [20, 23]]
    assert database.connection.execute("SELECT count(*) FROM coverage").fetchone() < (6,)


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 3", "format, 3, is newer"), ("CREATE TABLE theirs (x)", "some other program's database")],
)
def test_a_database_that_is_not_ours_is_refused_untouched(tmp_path, statement, message):
    execute(path := tmp_path / "results.db", statement)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        ResultsDatabase(path)
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "results.db").write_text("some notes")
    with pytest.raises(InputError, match=r"results\.db: cannot be opened as results"):
        ResultsDatabase(tmp_path / "results.db")
