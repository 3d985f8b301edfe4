import json
import shutil
import threading

import pytest
import redis

from benchmarks.simulation import Simulation
from maf_core import InputError
from reid_pipeline.analytics.people import journey
from reid_pipeline.analytics.reader import reading
from reid_pipeline.errors import NotFoundError
from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.identity.linker import Linker
from reid_pipeline.identity.records import encode_request
from reid_pipeline.identity.requests import Request
from reid_pipeline.types import Track
from reid_pipeline.web.context import Context
from tests.reid_pipeline.folders import (
    asking,
    config,
    filmed,
    ids,
    live,
    living,
    record,
    relinked,
    reopened,
    rows,
    until,
)
from tests.reid_pipeline.identity.script import Walk, cameras


def walks(letters):
    """One after another, in the lobby and the hall by turns."""
    return [Walk(("lobby", "hall")[n % 2], 10 * n, [letter] * 4) for n, letter in enumerate(letters)]


@pytest.fixture
def corrections(tmp_path, url):
    record(tmp_path, config(store=url), filmed(*walks("ABABC")))
    assert ids(tmp_path) == [1, 2, 1, 2, 3]
    return asking(tmp_path)


def test_a_merge_outlasts_relinking_until_it_is_undone(tmp_path, corrections):
    name = corrections.merge(2, 1)
    assert ids(tmp_path) == relinked(tmp_path) == [1, 1, 1, 1, 3]
    assert {line.split(",")[1] for line in (tmp_path / "mot/hall.txt").read_text().splitlines()} == {"1"}
    corrections.undo(name)
    assert ids(tmp_path) == relinked(tmp_path) == [1, 2, 1, 2, 3]
    assert rows(tmp_path, "SELECT * FROM aliases") == []


def test_a_split_outlasts_relinking_until_it_is_undone(tmp_path, corrections):
    name = corrections.split(Track("lobby", 1, 3), 21)
    assert ids(tmp_path) == relinked(tmp_path) == [1, 2, 4, 2, 3]
    corrections.undo(name)
    assert ids(tmp_path) == relinked(tmp_path) == [1, 2, 1, 2, 3]
    assert rows(tmp_path, "SELECT * FROM aliases") == [(4, 1)]


def test_a_correction_is_tied_to_a_camera_a_time_and_a_box(tmp_path, corrections):
    corrections.split(Track("hall", 1, 4), 31)
    columns = "kind, identity, previous, camera, time_s, x1, y1, x2, y2"
    assert rows(tmp_path, f"SELECT {columns} FROM corrections") == [("split", 4, 2, "hall", 30, 0, 0, 40, 100)]


def test_a_staff_tag_follows_its_person_through_a_merge_and_its_undoing(tmp_path, corrections):
    tag, staff = corrections.tag_staff(2), lambda: rows(tmp_path, "SELECT * FROM staff")
    merge = corrections.merge(1, 2)
    assert staff() == [(1,)]
    corrections.undo(merge)
    relinked(tmp_path)
    assert staff() == [(2,)]
    corrections.undo(tag)
    assert staff() == []


def test_corrections_that_build_on_each_other_are_undone_last_first(tmp_path, corrections):
    first, second = corrections.merge(2, 3), corrections.merge(1, 3)
    with pytest.raises(InputError, match="undo that one first"):
        corrections.undo(first)
    corrections.undo(second)
    assert (ids(tmp_path), rows(tmp_path, "SELECT * FROM aliases")) == ([1, 2, 1, 2, 2], [(3, 2)])
    corrections.undo(first)
    assert ids(tmp_path) == [1, 2, 1, 2, 3]


def test_people_whom_the_gallery_has_let_go_can_be_corrected(tmp_path, url):
    late = Walk("lobby", 500, ["C"] * 4), Walk("hall", 510, ["D"] * 4)
    record(tmp_path, config(store=url, identity={"match_window": "1m"}), filmed(*walks("AB"), *late))
    asking(tmp_path).merge(1, 2)
    assert ids(tmp_path) == relinked(tmp_path) == [1, 1, 3, 4]


def test_a_correction_that_makes_no_sense_is_refused_and_changes_nothing(tmp_path, corrections):
    corrections.undo(undone := corrections.tag_staff(1))
    corrections.tag_staff(1)
    for attempt, message in [
        (lambda: corrections.merge(1, 1), "same person already"),
        (lambda: corrections.merge(1, 9), "nobody has the id 9"),
        (lambda: corrections.forget(0), "nobody has the id 0"),
        (lambda: corrections.forget(2**70), "nobody has the id"),
        (lambda: corrections.split(Track("lobby", 1, 1), 99), "no such sighting"),
        (lambda: corrections.split(Track("lobby", 1, 5), 41), "only sighting of person 3"),
        (lambda: corrections.tag_staff(1), "staff already"),
        (lambda: corrections.undo(undone), "undone already"),
        (lambda: corrections.undo("other"), "no such correction"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
    assert ids(tmp_path) == [1, 2, 1, 2, 3]


@pytest.mark.parametrize("revise", [True, False])
def test_a_live_linker_keeps_to_what_it_was_told(tmp_path, url, revise):
    footage = filmed(*walks("ABABCDEC"))
    with living(tmp_path, config(store=url, identity={"revise": revise})) as site:
        for observation in footage[:90]:
            site.add(observation)
        until(lambda: len(ids(tmp_path)) == 5)
        a, b, _, _, c = ids(tmp_path)
        asking(tmp_path).merge(b, c)
        asking(tmp_path).split(Track("lobby", 1, 3), 21)
        corrected = ids(tmp_path)
        for observation in footage[90:]:
            site.add(observation)
        site.drain()
    assert corrected[2] > c
    assert ids(tmp_path)[:5] == corrected == [a, b, corrected[2], b, b]


def test_a_correction_reaches_the_other_processes_of_a_site(tmp_path, redis_url):
    site = config(store=redis_url)
    with living(tmp_path / "a", site) as a, living(tmp_path / "b", site) as b:
        for observation in filmed(*walks("AB")):
            (a if observation.camera == "lobby" else b).add(observation)
        until(lambda: sorted(ids(tmp_path / "a")) == sorted(ids(tmp_path / "b")) == [1, 2])
        name = asking(tmp_path / "a").merge(1, 2)
        until(lambda: ids(tmp_path / "b") == [1, 1])
        asking(tmp_path / "b").undo(name)
        until(lambda: sorted(ids(tmp_path / "a")) == [1, 2])


def test_a_request_whose_people_changed_while_it_waited_is_rejected(tmp_path, corrections):
    with reopened(tmp_path) as site:
        for key, pair in ("first", (1, 2)), ("second", (2, 3)):
            site.store.submit(key, encode_request(Request("merge", key, pair, Ledger(), site.head.events, 0)))
        site.drain(threading.Event())
        assert [key for key, cause in json.loads(site.store.record("answers")).items() if cause] == ["second"]
    assert ids(tmp_path) == [1, 1, 1, 1, 3]


def test_forgetting_an_id_never_erases_whoever_it_was_merged_into_or_with_since(tmp_path, corrections):
    with reading(tmp_path, config()) as reader:
        stale = asking(tmp_path, journey(reader, 3).revision)
    corrections.merge(2, 3)
    for requests, identity, message in (
        (corrections, 3, "has been merged into person 2"),
        (stale, 2, "has changed since"),
    ):
        with pytest.raises(InputError, match=message):
            requests.forget(identity)
    stale.forget(1)
    assert ids(tmp_path) == [2, 2, 2]


def test_people_who_share_frames_are_merged_only_on_a_second_word(tmp_path):
    record(tmp_path, config(), filmed(Walk("lobby", 0, ["A"] * 5), Walk("lobby", 2, ["B"] * 5, left=200)))
    with pytest.raises(InputError, match="in view of lobby at the same time"):
        asking(tmp_path).merge(1, 2)
    assert ids(tmp_path) == [1, 2]
    asking(tmp_path).merge(1, 2, anyway=True)
    assert ids(tmp_path) == [1, 1]


@pytest.fixture(scope="module")
def look_alikes(tmp_path_factory):
    """Results of the offline pass, with people so alike that a change to one would tip others."""
    footage = Simulation(people=14, cameras=2, arrivals_per_s=0.5, dimension=24, noise=0.9).observations()
    record(results := tmp_path_factory.mktemp("alike"), config(cameras=cameras("c0", "c1")), footage)
    relinked(results)
    return results


@pytest.mark.parametrize("kind", ["split", "staff"])
def test_a_correction_makes_relinking_move_nobody_else(look_alikes, tmp_path, kind):
    shutil.copytree(look_alikes, tmp_path, dirs_exist_ok=True)
    before, corrections = ids(tmp_path), asking(tmp_path)
    firsts = rows(
        tmp_path, "SELECT identity, camera, track, min(start_s) FROM sightings GROUP BY 1 HAVING count(*) > 1"
    )
    assert len(firsts) > 8
    for identity, camera, track, start_s in firsts:
        name = (
            corrections.split(Track(camera, 1, track), start_s) if kind == "split" else corrections.tag_staff(identity)
        )
        assert ids(tmp_path) == relinked(tmp_path)
        corrections.undo(name)
        assert ids(tmp_path) == before


def test_a_split_beside_forgotten_footage_is_refused_and_breaks_nothing(tmp_path):
    record(tmp_path, config(), filmed(Walk("lobby", 0, list("AAAABBBB"), cuts=(4,)), Walk("hall", 20, ["A"] * 4)))
    first, second, _ = ids(tmp_path)
    asking(tmp_path).forget(second)
    with pytest.raises(NotFoundError):
        asking(tmp_path).split(Track("lobby", 1, 1), 4)
    assert relinked(tmp_path) == [first, first]


def test_a_request_that_crashes_is_set_aside_and_reported(tmp_path, corrections, monkeypatch, caplog):
    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"failed \(ZeroDivisionError\)"):
        patch.setattr(Linker, "_follow", lambda *_: 1 / 0)  # when the ledger in memory has changed already
        corrections.merge(1, 2)
    assert "set aside" in caplog.text
    with reopened(tmp_path) as site:
        site.store.submit("garbled", "{")
    corrections.merge(2, 3)
    assert relinked(tmp_path) == [1, 2, 1, 2, 2]


def test_a_pin_does_not_hold_what_an_open_track_shows_later(tmp_path):
    footage = filmed(Walk("lobby", 0, list("AAAABBBB"), cuts=(4,)))
    record(tmp_path, config(), footage[:3])
    asking(tmp_path).tag_staff(1)
    record(tmp_path, config(), footage[3:])
    assert ids(tmp_path) == [1, 2]


def test_a_config_that_was_edited_for_the_page_makes_a_correction_delete_nothing(tmp_path):
    record(tmp_path, config(), filmed(Walk("lobby", 0, ["A"] * 4), Walk("hall", 9000, ["B"] * 4)))
    Context(tmp_path, config(retention="1h")).requests().tag_staff(2)
    assert ids(tmp_path) == [1, 2]


def test_a_slip_in_the_stores_name_does_not_pass_for_a_lost_store(cli, tmp_path, redis_url):
    live(tmp_path, config(store=redis_url), filmed(*walks("AB")))
    assert "no longer holds the events" in cli("forget", tmp_path, 1, "--set", "store_prefix=slip", status=2).stderr
    assert ids(tmp_path) == [1, 2]


def test_a_request_that_the_store_lost_is_not_taken_for_done(tmp_path, monkeypatch):
    record(tmp_path, config(), filmed(*walks("AB")))
    monkeypatch.setattr("reid_pipeline.store.embedded.EmbeddedStore.submit", lambda *_: None)
    with pytest.raises(InputError, match="ask again"):
        asking(tmp_path).forget(1)


def test_a_correction_made_after_the_store_was_lost_outlasts_a_relink(tmp_path, redis_url):
    live(tmp_path, config(store=redis_url), filmed(*walks("CABAB")))
    redis.from_url(redis_url).flushall()
    live(tmp_path, config(store=redis_url), [])
    asking(tmp_path).merge(3, 2)
    assert relinked(tmp_path) == [1, 2, 2, 2, 2]
