"""A search of many people compares only some of them closely."""

from contextlib import closing

import numpy as np
import pytest

from reid_pipeline.analytics import search, shortlist
from reid_pipeline.analytics.reader import Period
from reid_pipeline.analytics.search import Search
from reid_pipeline.results import sketches
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.expiring import expire_clips
from reid_pipeline.types import Event, Interval, Track
from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results
from tests.reid_pipeline.folders import rows

PEOPLE = 150


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(sketches, "BLOCK", 64)
    monkeypatch.setattr(sketches, "LEAST_CLIPS", 16)


def crowd():
    """Everybody is in both cameras, under two ids that are 1000 apart. The casts outweigh the people."""
    random = np.random.default_rng(0)
    people, casts = random.normal(size=(PEOPLE, 100)), 3 * random.normal(size=(2, 100))
    return [
        Walk(1000 * side + n + 1, camera, n, n + 0.4, look=people[n] + casts[side] + random.normal(0, 0.7, 100))
        for n in range(PEOPLE)
        for side, camera in enumerate(("lobby", "hall"))
    ]


@pytest.mark.parametrize(
    "within", [{}, {"camera": "hall"}, {"period": Period(NOON_S + 40, NOON_S + 120)}], ids=["all", "camera", "period"]
)
def test_a_short_list_has_the_best_of_everybody(tmp_path, monkeypatch, within):
    asked = range(42, 120, 6)
    with write_results(tmp_path, crowd(), site()) as reader:
        assert reader.value("SELECT count(*) FROM sketches") == 4
        monkeypatch.setattr(shortlist, "SPARE_PEOPLE", 2 * PEOPLE)
        of_all = [Search(reader, 2, **within).by_person(identity) for identity in asked]
        monkeypatch.setattr(shortlist, "SPARE_PEOPLE", 60)
        assert [Search(reader, 2, **within).by_person(identity) for identity in asked] == of_all
    assert [matches[0].identity for matches in of_all] == [identity + 1000 for identity in asked]


def test_somebody_in_view_is_found_though_their_clip_is_from_before_the_period(tmp_path):
    with write_results(tmp_path, [Walk(1, "lobby", 0, 100), Walk(2, "lobby", 0, 9)], site()) as reader:
        (match,) = Search(reader, 9, period=Period(NOON_S + 50, NOON_S + 60)).by_embedding(np.array([1.0, 0, 0]))
    assert match.identity == 1


def test_of_a_regulars_many_sightings_the_most_alike_is_shown(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "SIGHTINGS_PER_PERSON", 2)
    looks = np.random.default_rng(0).normal(size=(30, 100))
    with write_results(tmp_path, [Walk(1, "lobby", n, n + 0.4, look=looks[n]) for n in range(30)], site()) as reader:
        shown = [Search(reader, 1).by_embedding(look / np.linalg.norm(look))[0] for look in looks]
    assert [match.start_s - NOON_S for match in shown] == list(range(30))


def test_no_sketch_outlasts_its_embedding(tmp_path):
    def sketched():
        return {clip for sketch in sketches.read(db) for clip in sketch.clips["id"].tolist()}

    write_results(tmp_path, crowd(), site())
    with closing(ResultsDatabase(tmp_path / "results.db")) as database, database.connection as db:
        before = sketched()
        ((clip, track),) = rows(
            tmp_path, "SELECT id, track FROM clips JOIN spans USING (source, track) WHERE identity = 90"
        )
        database.identities.apply(Event("forgotten", NOON_S, 90), erased=(Interval(Track("lobby", 1, track), 0),))
        assert before - sketched() == {clip}
        assert db.execute("SELECT count(*) FROM sketches").fetchone() == (4,)
        expire_clips(db, embeddings_s=NOON_S + 40, thumbnails_s=0)
        assert sketched() == set(range(81, 2 * PEOPLE + 1)) - {clip}
