import numpy as np
import pytest

from reid_pipeline.analytics.people import journey, list_people
from reid_pipeline.analytics.reader import Period
from reid_pipeline.analytics.search import Search
from reid_pipeline.errors import NotFoundError
from reid_pipeline.types import Event, Track
from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results

CROWD = [Walk(identity, "hall" if identity % 3 else "lobby", identity, identity + 1) for identity in range(1, 11)]


def identities(people):
    return [person.identity for person in people]


def test_pages_hold_everybody_once_newest_first(tmp_path):
    with write_results(tmp_path, CROWD, site()) as reader:
        first = list_people(reader, 5)
        second = list_people(reader, 5, first.next_before)
    assert identities(first.people + second.people) == list(range(10, 0, -1))
    assert second.next_before is None


def test_the_list_narrows_to_a_camera_and_a_period(tmp_path):
    with write_results(tmp_path, CROWD, site()) as reader:
        assert identities(list_people(reader, 9, camera="lobby").people) == [9, 6, 3]
        assert identities(list_people(reader, 9, period=Period(NOON_S + 4.5, NOON_S + 6.5)).people) == [6, 5, 4]


def test_a_page_takes_the_same_work_among_many_people(tmp_path):
    def steps(people):
        (folder := tmp_path / str(people)).mkdir()
        with write_results(folder, [Walk(n + 1, "hall", n, n + 0.4) for n in range(people)], site()) as reader:
            ticks = []
            reader.db.set_progress_handler(lambda: ticks.append(1), 1)
            list_people(reader, 5), list_people(reader, 5, before=10), journey(reader, 7), reader.extent()
            for period in Period(NOON_S + people - 3), Period(NOON_S + 1.2, NOON_S + 3.5):
                assert len(list_people(reader, 5, period=period).people) == 3
            return len(ticks)

    assert steps(400) < 1.1 * steps(20)


def test_a_handover_that_came_from_a_merge_shows_the_merges_evidence(tmp_path):
    walks = [Walk(1, "lobby", 0, 5), Walk(2, "hall", 9, 12), Walk(2, "lobby", 20, 22, confidence=0.6)]
    merge = Event("merged", NOON_S + 30, 1, 2, confidence=0.8, evidence={"transit": 1.5})
    with write_results(tmp_path, walks, site(), events=[merge]) as reader:
        found = journey(reader, 2)
        with pytest.raises(NotFoundError):
            journey(reader, 3)
    assert (found.person.identity, found.aliases, found.person.cameras) == (1, [2], ["lobby", "hall"])
    links = [visit.sightings[0].link for visit in found.visits]
    assert [(link.kind, link.confidence) for link in links] == [("new", 0.9), ("merged", 0.8), ("matched", 0.6)]
    assert links[1].evidence == {"transit": 1.5}


def test_a_path_is_in_metres_and_breaks_where_nobody_saw_it(tmp_path):
    config = site([{"id": "lobby", "homography": [[0.1, 0, 0], [0, 0.02, 0], [0, 0, 1]]}, "hall"])
    walks = [Walk(1, "lobby", 0, 10), Walk(1, "hall", 12, 18), Walk(1, "lobby", 20, 30)]
    with write_results(tmp_path, walks, config) as reader:
        first, _ = journey(reader, 1).paths
    times_s, x_m, y_m = np.array(first.points).T
    assert x_m == pytest.approx(5 + times_s - NOON_S, abs=0.2)
    assert y_m == pytest.approx(2)


def test_a_visit_links_to_the_recorder(tmp_path):
    template = "https://recorder.example/{camera}?from={start:%Y%m%dT%H%M%S}&to={end_utc}&t={start_s}"
    config = site([{"id": "main hall", "playback": template}], timezone="Europe/Paris")
    with write_results(tmp_path, [Walk(1, "main hall", 2, 10)], config) as reader:
        assert journey(reader, 1).visits[0].playback == (
            f"https://recorder.example/main%20hall?from=20260301T130000&to=2026-03-01T12%3A00%3A10%2B00%3A00&t={NOON_S}"
        )


@pytest.mark.parametrize("batch", [3, 1000])
def test_search_sees_through_each_cameras_own_cast(tmp_path, monkeypatch, batch):
    """The casts outweigh the people, so by plain cosine everybody is most like their camera's other people."""
    monkeypatch.setattr("reid_pipeline.analytics.appearances.BATCH_CLIPS", batch)
    people, casts = np.eye(22)[:20], {"lobby": 2 * np.eye(22)[20], "hall": 2 * np.eye(22)[21]}
    walks = [
        Walk(offset + n, camera, n, n + 1, look=people[n] + casts[camera])
        for offset, camera in ((100, "lobby"), (200, "hall"))
        for n in range(20)
    ]
    with write_results(tmp_path, walks, site()) as reader:
        assert Search(reader, 1).by_sighting(Track("lobby", 1, 4), NOON_S + 3.5)[0].identity == 203
        assert Search(reader, 1).by_person(205)[0].identity == 105
        photo = (people[7] + casts["hall"]) / np.sqrt(5)
        assert identities(Search(reader, 2).by_embedding(photo)) == [207, 107]
        assert identities(Search(reader, 1, "lobby").by_embedding(photo)) == [107]
        assert identities(Search(reader, 9, "hall", Period(NOON_S + 19.5)).by_embedding(photo)) == [219]
