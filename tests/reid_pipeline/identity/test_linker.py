import numpy as np
import pytest

from benchmarks.simulation import Simulation
from reid_pipeline.config import SiteConfig
from reid_pipeline.identity import gallery, index, learning
from reid_pipeline.identity.linker import Linker
from reid_pipeline.identity.offline import link_all
from reid_pipeline.types import Observation
from tests.reid_pipeline.identity.script import LOOKS, Walk, cameras, identities, link, observations

METRES = [[0.01, 0, 0], [0, 0.01, 0], [0, 0, 1]]


def test_returning_person_keeps_their_id_and_a_stranger_gets_a_new_one():
    events, ids = link(Walk("hall", 0, "AAA"), Walk("yard", 20, "BBB"), Walk("yard", 40, "AAA"))
    assert ids == [[1], [2], [1]]
    assert [event.kind for event in events] == ["new", "new", "matched"]
    assert events[2].from_camera == "hall"
    assert events[2].confidence > 0.9
    assert events[2].evidence["appearance"] > 3


def test_a_return_is_likelier_where_people_keep_returning():
    def prior(visitors):
        walks = [Walk("hall", 10 * turn, look * 3) for turn, look in enumerate(f"{visitors}AB")]
        return link(*walks, Walk("hall", 200, "AAA"))[0][-1].evidence["prior"]

    assert prior("CDCDCD") > prior("CDEFGH") + 0.5


def test_people_dressed_alike_who_are_seen_together_stay_apart():
    assert link(Walk("hall", 0, "A" * 30), Walk("hall", 1, "A" * 30, left=300))[1] == [[1], [2]]


def test_a_track_with_no_clip_still_gets_an_id():
    assert link(Walk("hall", 0, [None]))[1] == [[1]]


@pytest.mark.parametrize(("overlaps", "second"), [([], 2), ([["hall", "yard"]], 1), (None, 1)])
def test_nobody_is_in_two_cameras_that_are_known_not_to_overlap(overlaps, second):
    walks = Walk("hall", 0, "AAAAA"), Walk("yard", 0, "AAAAA")
    assert link(*walks, cameras=cameras("hall", "yard"), overlaps=overlaps)[1] == [[1], [second]]


def test_the_floor_tells_apart_people_whom_their_looks_cannot():
    walks = [Walk(camera, 0, "A" * 8, left) for camera, left in (("n", 0), ("n", 400), ("s", 410), ("s", 10))]
    a, b, c, d = link(*walks, cameras=cameras("n", "s", homography=METRES))[1]
    assert a == d != b == c


def test_a_moment_on_one_spot_hands_over_somebody_who_looks_unlike_in_the_other_view():
    walks = Walk("n", 0, "A" * 6), Walk("s", 3, [0.4 * LOOKS["A"] + 0.92 * LOOKS["B"]] * 6)
    assert link(*walks, cameras=cameras("n", "s"))[1] == [[1], [2]]
    assert link(*walks, cameras=cameras("n", "s", homography=METRES), overlaps=[["n", "s"]])[1] == [[1], [1]]


@pytest.mark.parametrize(("arrives", "identity"), [(8, 2), (45, 1)])
def test_nobody_arrives_sooner_than_the_declared_transit_allows(arrives, identity):
    walks = Walk("hall", 0, "AAA"), Walk("yard", arrives, "AAA")
    transits = [{"between": ["hall", "yard"], "min_s": 30, "max_s": 60}]
    assert link(*walks, cameras=cameras("hall", "yard"), transits=transits)[1] == [[1], [identity]]


@pytest.mark.parametrize(
    "walks",
    [
        [Walk("hall", 0, "AAAAA"), Walk("yard", 7, "AAAA", cuts=(1,))],
        [Walk("hall", 0, "A" * 20), Walk("yard", 21, "AAA"), Walk("gate", 2, "AAA")],
    ],
)
def test_neither_a_cut_nor_a_third_camera_gets_round_a_declared_transit(walks):
    transits = [{"between": ["hall", "yard"], "min_s": 20, "max_s": 60}]
    hall, yard, *_ = link(*walks, cameras=cameras("hall", "yard", "gate"), transits=transits)[1]
    assert not set(hall) & set(yard)


def test_a_camera_on_a_wrong_clock_does_not_wipe_the_others_people():
    linker, walks = Linker(SiteConfig(), {}), (Walk("hall", 0, "AAA"), Walk("hall", 100, "AAA"))
    for observation in observations(*walks):
        linker.link(observation)
        linker.link(Observation("yard", 1, observation.sequence, 1.8e9 + observation.time_s, observation.boxes[:0]))
    assert identities(linker.gallery, walks) == [[1], [1]]


@pytest.mark.parametrize("negligible", [learning.NEGLIGIBLE, 1])
def test_a_usual_transit_time_is_learnt_and_counts_for_a_match(monkeypatch, negligible):
    """On a large site every suspect is negligible at first."""
    monkeypatch.setattr(learning, "NEGLIGIBLE", negligible)
    leaving = [Walk("hall", 9 * turn, look * 2) for turn, look in enumerate("ABCDEFGH")]
    arriving = [Walk("yard", 9 * turn + 6, look * 2) for turn, look in enumerate("ABCDEFGH")]
    matches = [event for event in link(*leaving, *arriving)[0] if event.kind == "matched"]
    assert "transit" not in matches[0].evidence
    assert matches[-1].evidence["transit"] > 0.5


def test_tracks_that_swapped_people_at_a_meeting_are_split():
    events, ids = link(Walk("hall", 0, "AAAABBBB", cuts=(4,)), Walk("hall", 0, "BBBBAAAA", left=10, cuts=(4,)))
    assert ids == [[1, 2], [2, 1]]
    assert {(e.previous, e.identity, e.start_s) for e in events if e.kind == "split"} == {(1, 2, 4), (2, 1, 4)}


def test_a_cut_alone_changes_no_id():
    events, ids = link(Walk("hall", 0, ["A", "A", None, None, "A"], cuts=(2, 4)))
    assert (ids, len(events)) == ([[1, 1, 1]], 1)


def test_a_poor_first_look_is_merged_into_the_older_id():
    events, ids = link(Walk("hall", 0, "AAA"), Walk("yard", 20, "B" + "A" * 8))
    assert ids == [[1], [1]]
    assert [(e.kind, e.identity, e.previous) for e in events] == [("new", 1, None), ("new", 2, None), ("merged", 1, 2)]


def test_without_revision_a_track_keeps_its_first_id():
    events, _ = link(Walk("hall", 0, "AAAA"), Walk("yard", 20, "BBBB" + "A" * 30), identity={"revise": False})
    assert [(e.kind, e.track.number, e.identity) for e in events] == [("new", 1, 1), ("new", 2, 2)]


def test_without_revision_tracks_that_slid_go_on_under_their_new_people():
    walks = Walk("hall", 0, "AAAABBBB", cuts=(4,)), Walk("hall", 0, "BBBBAAAA", 10, (4,))
    events, _ = link(*walks, Walk("yard", 30, "C" * 9, cuts=(4,)), identity={"revise": False})
    told = [(e.kind, e.track.number, e.start_s, e.identity) for e in events]
    assert told == [("new", 1, 0, 1), ("new", 2, 0, 2), ("matched", 1, 4, 2), ("matched", 2, 4, 1), ("new", 3, 30, 3)]
    assert min(event.confidence for event in events) > 0.9


def test_without_revision_a_track_that_slid_while_it_waited_gets_both_ids():
    walks = Walk("hall", 0, "AAA"), Walk("hall", 1, "BBB", 300), Walk("yard", 20, "AABBBB", cuts=(2,))
    events, _ = link(*walks, identity={"revise": False})
    assert [(e.start_s, e.identity) for e in events if e.track.number == 3] == [(20, 1), (22, 2)]


@pytest.mark.parametrize(
    ("look", "has_rival"), [("A", False), ("C", False), ((LOOKS["A"] + LOOKS["B"]) / 2**0.5, True)]
)
def test_a_choice_tells_whether_a_second_person_fits_too(look, has_rival):
    walks = Walk("hall", 0, "AAA"), Walk("hall", 0, "BBB", 300), Walk("hall", 20, [look] * 3)
    strangers = [Walk("hall", 30, other * 3, 300 * lane) for lane, other in enumerate("DEFGH")]
    chooser = link_all(SiteConfig(), observations(*walks, *strangers))
    assert chooser.explain([chooser.gallery.sightings[3]]).has_rival == has_rival


def test_a_person_is_forgotten_after_the_match_window_and_their_id_is_not_used_again():
    events, ids = link(Walk("hall", 0, "AAA"), Walk("hall", 700, "AAA"), identity={"match_window": "10m"})
    assert ids == [[], [2]]
    assert [event.kind for event in events] == ["new", "new"]


def test_a_camera_s_own_look_does_not_make_its_people_one():
    cast = np.eye(32)[20]
    walks = [Walk("hall", 20 * turn, [0.8 * look + 0.6 * cast] * 2) for turn, look in enumerate(LOOKS.values())]
    assert len({own[0] for own in link(*walks)[1]}) == len(LOOKS)


def test_the_offline_pass_uses_later_sightings_and_keeps_to_exclusion():
    walks = Walk("hall", 0, "AAA"), Walk("hall", 1, "AAA", left=300), Walk("yard", 50, "BBB"), Walk("hall", 90, "BBB")
    a, twin, b, again = identities(link_all(SiteConfig(), observations(*walks)).gallery, walks)
    assert len({a[0], twin[0], b[0]}) == 3
    assert b == again


def test_a_linker_rebuilt_from_its_records_goes_on_exactly():
    footage = list(Simulation(people=10, dimension=96, noise=0.7).observations())
    unbroken, linker, records = Linker(SiteConfig(), {}), Linker(SiteConfig(), {}), {}
    for step, observation in enumerate(footage):
        assert linker.link(observation) == unbroken.link(observation)
        records = {key: record for key, record in (records | linker.take_changes()[0]).items() if record is not None}
        if step % 7 == 0:
            linker = Linker(SiteConfig(), records)
    assert len(records) > 40


@pytest.mark.parametrize("exact_up_to", [4096, 64])
def test_accuracy_on_a_simulated_site_holds(monkeypatch, exact_up_to):
    monkeypatch.setattr(gallery, "SMALL", exact_up_to // 2)
    monkeypatch.setattr(index, "EXACT_UP_TO", exact_up_to)
    simulation = Simulation(people=40, dimension=96, noise=0.7)
    footage, linker = list(simulation.observations()), Linker(SiteConfig(), {})
    for observation in footage:
        linker.link(observation)
    assert simulation.idf1(linker.gallery.sightings.values()) > 85
    assert simulation.idf1(link_all(SiteConfig(), footage).gallery.sightings.values()) > 94


def test_a_large_gallery_that_has_emptied_takes_new_people(monkeypatch):
    monkeypatch.setattr(gallery, "SMALL", 0)
    walks = Walk("hall", 0, "AAA"), Walk("hall", 700, "BBB"), Walk("hall", 720, "BBB")
    assert link(*walks, identity={"match_window": "10m"})[1] == [[], [2], [2]]


def test_a_camera_that_sees_only_strangers_learns_to_doubt_a_likeness():
    simulation = Simulation(people=100, cameras=1, cameras_per_visit=1, dimension=180, noise=0.3)
    assert len(link_all(SiteConfig(), simulation.observations()).gallery.people) > 90


def test_a_well_seen_look_alike_is_somebody_else_though_no_two_shared_a_frame_by_chance():
    """The strangers who are seen together differ utterly, and so make any likeness look telling."""
    pairs = [Walk("hall", 9 * (n // 2), [np.eye(64)[n]] * 2, left=300 * (n % 2)) for n in range(60)]
    coat, one, other = np.eye(64)[60:63]
    alike = [Walk("hall", start, [0.73 * coat + 0.68 * own] * 9) for start, own in ((300, one), (330, other))]
    first, second = identities(link_all(SiteConfig(), observations(*pairs, *alike)).gallery, alike)
    assert first != second


def test_two_people_who_come_round_all_day_stay_two_in_the_offline_pass():
    simulation = Simulation(people=2, cameras=2, cameras_per_visit=60, dimension=96)
    assert simulation.idf1(link_all(SiteConfig(), simulation.observations()).gallery.sightings.values()) > 95


def test_a_regular_whose_own_sightings_fill_every_search_is_still_weighed_against_others(monkeypatch):
    walks = [Walk("hall", 0, "BB"), *(Walk("hall", 9 * turn, "AA") for turn in range(1, 41))]
    chooser = link_all(SiteConfig(), observations(*walks))
    monkeypatch.setattr(gallery, "NEAREST", 2)
    regular = max(chooser.gallery.people.values(), key=lambda person: len(person.sightings))
    assert chooser.gallery.sightings[1] in chooser.gallery.nearest(chooser.gallery.appearance(regular))
