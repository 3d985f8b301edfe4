"""The linker takes its scale from the site, so it needs to know nothing of the model or the clocks."""

import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.simulation import Simulation
from reid_pipeline.codec import decode_observation, unpack
from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.calibration import RECORD, decode_calibration
from reid_pipeline.identity.counts import Counts
from reid_pipeline.identity.linker import Linker
from reid_pipeline.identity.offline import link_all
from reid_pipeline.identity.requests import Request
from reid_pipeline.identity.total import keep_the_better
from reid_pipeline.identity.views import Views
from tests.reid_pipeline.identity.script import LOOKS, Walk, cameras, identities, link, observations

DEMO = Path(__file__).with_name("demo.observations")  # written by record_demo.py
METRES = [[0.01, 0, 0], [0, 0.01, 0], [0, 0, 1]]
MODELS = {
    "as it is": lambda embedding: embedding,
    "with an offset": lambda embedding: embedding + len(embedding) ** -0.5,
    "with cosines from 0.9 to 1": lambda embedding: np.append(0.05**0.5 * embedding, 0.95**0.5),
}


def seen_by(model, footage):
    def unit(vector):
        return (vector / np.linalg.norm(vector)).astype(np.float32)

    for seen in footage:
        yield replace(seen, clips=tuple(replace(c, embedding=unit(MODELS[model](c.embedding))) for c in seen.clips))


def linked(footage):
    linker = Linker(SiteConfig(), {})
    return linker, [event for seen in footage for event in linker.link(seen)]


@pytest.mark.parametrize("model", MODELS)
def test_the_demos_two_people_are_linked_whatever_the_scale(model):
    footage = list(seen_by(model, map(decode_observation, unpack(DEMO.read_bytes())[1])))
    for gallery in linked(footage)[0].gallery, link_all(SiteConfig(), footage).gallery:
        people = [sorted({(s.camera, s.track.number) for s in own.sightings}) for own in gallery.people.values()]
        assert sorted(people) == [[("corridor", 1), ("entrance", 2)], [("corridor", 2), ("entrance", 1)]]


@pytest.mark.parametrize("model", MODELS)
def test_accuracy_on_a_crowded_day_holds_whatever_the_scale(model):
    """Its people look less like themselves than the linker assumes at first."""
    day = Simulation(people=50, cameras=6, arrivals_per_s=0.5, dimension=128, noise=0.7)
    assert day.idf1(link_all(SiteConfig(), seen_by(model, day.observations())).gallery.sightings.values()) > 97


def test_a_few_people_who_are_hard_to_tell_apart_do_not_get_a_new_id_at_every_turn():
    site = Simulation(people=5, cameras=3, cameras_per_visit=20, noise=0.8, seed=2)
    assert site.idf1(linked(site.observations())[0].gallery.sightings.values()) > 80


def test_more_clips_of_one_view_do_not_make_people_seem_easier_to_know_again():
    def same(copies):
        poses = [[LOOKS[look] + side * np.eye(32)[20 + n] for side in (-0.7, 0.7)] for n, look in enumerate(LOOKS)]
        walks = [Walk("hall", 30 * n, [first] + [second] * copies) for n, (first, second) in enumerate(poses)]
        return link_all(SiteConfig(), observations(*walks)).gallery.calibration.same

    assert same(8) < same(1) + 0.2 < 0.8


def test_companions_who_dress_alike_do_not_set_the_spread_of_a_whole_crowd():
    def spread(second_look):
        crowd = [Walk("hall", 20 * n, [look] * 3) for n, look in enumerate(np.eye(32)[2:])]
        pair = Walk("hall", 700, "AAA"), Walk("hall", 700, [second_look] * 3, left=300)
        return link_all(SiteConfig(), observations(*crowd, *pair)).gallery.calibration.spread

    assert spread(LOOKS["A"]) < spread(LOOKS["B"]) + 0.05


def test_changes_along_tracks_teach_which_directions_are_noise():
    def similarity(sway):
        walks = [Walk("hall", 9 * n, [LOOKS[look] - sway, LOOKS[look] + sway]) for n, look in enumerate("ABCDEFG")]
        posed = [Walk("hall", 90 + 9 * n, [LOOKS["H"] + side * np.eye(32)[20]]) for n, side in enumerate((-1, 1))]
        gallery = link_all(SiteConfig(), observations(*walks, *posed)).gallery
        left, right = gallery.units(list(gallery.sightings.values())[-2:])
        return left @ right

    assert similarity(0.3 * np.eye(32)[20]) > similarity(0.3 * np.eye(32)[21]) + 0.5


def test_the_calibration_is_stored_seldom_and_keeps_nothing_of_somebody_forgotten():
    linker, written = Linker(SiteConfig(), {}), []
    walks = Walk("hall", 0, [LOOKS["A"], LOOKS["C"], LOOKS["A"]]), Walk("hall", 1, "BBB", left=300)
    for seen in observations(*walks):
        linker.link(seen)
        written += filter(None, [linker.take_changes()[0].get(RECORD)])

    def traces(record):
        space = decode_calibration(record).space
        return np.abs([*space.means.values(), *space.noise])[:, [0, 2]].sum()

    assert len(written) <= 4 and traces(written[-1]) > 0
    linker.answer(Request("forget", "gone", (1,), linker.ledger.over(linker.ledger), linker.ledger.position, 0, None))
    assert traces(linker.take_changes()[0][RECORD]) == 0


def test_an_outdated_calibration_is_not_kept_in_memory():
    gallery = link_all(SiteConfig(), observations(Walk("hall", 0, "AAA"), Walk("hall", 20, "BBB"))).gallery
    assert all(map(gallery.appearance, gallery.people.values()))
    outdated = weakref.ref(gallery.calibration)
    gallery.recalibrate()
    assert outdated() is None


def test_the_floor_stands_aside_where_the_clocks_differ():
    """The second camera is 4 s late, so at any one moment the two put a person on different spots."""
    footage, site = [], {"cameras": cameras("n", "s", homography=METRES)}
    for turn, look in enumerate(LOOKS):
        footage += [Walk("n", 30 * turn, look * 12), Walk("s", 30 * turn + 4, look * 12, left=500)]
    ids = link(*footage, **site)[1]
    assert ids[-6::2] == ids[-5::2]


@pytest.mark.parametrize(("twins", "is_counted_against"), [(0, True), (1, False), (3, False)])
def test_two_views_are_taken_to_overlap_where_look_alikes_are_as_common_at_once_as_apart(twins, is_counted_against):
    """Five people who stay in both views make one pair in five alike, at any two moments."""
    walks = Walk("n", 0, "AAAA"), Walk("s", 0, "AAAA"), Walk("s", 9, "AAAA")
    north, at_once, later = link_all(SiteConfig(), observations(*walks)).gallery.sightings.values()
    views = Views(SiteConfig(), Counts({}))
    for pair in range(500):
        for other, alike in (at_once, twins), (later, 1):
            views.count(north, other)
            if pair % 5 < alike:
                views.count_alike(north, other)
    odds = views.at_once(north, at_once)
    assert odds < -4 if is_counted_against else odds == 0


@pytest.mark.parametrize(
    ("declared", "arrives"),
    [
        ({"overlaps": []}, 1),
        ({"transits": [{"between": ["n", "s"], "min_s": 10, "max_s": 20}]}, 8),
        ({"transits": [{"between": ["n", "s"], "min_s": 200, "max_s": 300}]}, 25),
    ],
)
def test_what_is_declared_stands_aside_where_a_clock_is_early(declared, arrives):
    walks = []
    for turn, look in enumerate(LOOKS):
        walks += [Walk("n", 40 * turn, look * 6), Walk("s", 40 * turn + arrives, look * 6)]
    site = {"cameras": cameras("n", "s"), **declared}
    online = link(*walks, **site)[1]
    assert online[-8::2] == online[-7::2]
    offline = identities(link_all(SiteConfig.model_validate(site), observations(*walks)).gallery, walks)
    assert offline[::2] == offline[1::2] and len({own[0] for own in offline}) == len(LOOKS)


def test_two_boxes_for_a_moment_do_not_part_a_person():
    walks = Walk("hall", 0, "AAAA"), Walk("hall", 3, "AAAA", left=10), Walk("hall", 6, "AAAA", left=300)
    first, second, elsewhere = link(*walks)[1]
    assert first == second != elsewhere


@pytest.mark.parametrize(("before", "regrouped"), [((1, 2, 1), (-1, -2, -2)), ((1, 2, 2), (-1, -2, -1))])
def test_a_regrouping_is_kept_only_where_it_is_likelier(before, regrouped):
    walks = Walk("hall", 0, "AAA"), Walk("hall", 20, "BBB"), Walk("hall", 40, "AAA")
    chooser = link_all(SiteConfig(), observations(*walks))
    sightings = list(chooser.gallery.sightings.values())
    for sighting, label in zip(sightings, regrouped, strict=True):
        chooser.gallery.assign(sighting, label)
    keep_the_better(chooser, dict(zip(sightings, before, strict=True)))
    a, b, again = identities(chooser.gallery, walks)
    assert a == again != b
