import random
import threading
from contextlib import closing, suppress

import pytest

from maf_core import InputError
from reid_pipeline.identity.linker import Linker
from reid_pipeline.maintenance.corrections import Corrections
from reid_pipeline.maintenance.relink import reopen_site
from reid_pipeline.results import folder
from reid_pipeline.store import open_store
from reid_pipeline.types import Request, Track
from tests.reid_pipeline.folders import MODEL, config, filmed, ids, living, record, rows, until
from tests.reid_pipeline.identity.script import Walk


def walks(letters):
    """One after another, in the lobby and the hall by turns."""
    return [Walk(("lobby", "hall")[n % 2], 10 * n, [letter] * 4) for n, letter in enumerate(letters)]


def relink(output):
    with reopen_site(output, ()) as site:
        site.relink(threading.Event())
    return ids(output)


@pytest.fixture
def corrections(tmp_path, url):
    record(tmp_path, config(store=url), filmed(*walks("ABABC")))
    assert ids(tmp_path) == [1, 2, 1, 2, 3]
    return Corrections(tmp_path)


def test_a_merge_outlasts_relinking_until_it_is_undone(tmp_path, corrections):
    name = corrections.merge(2, 1)
    assert ids(tmp_path) == relink(tmp_path) == [1, 1, 1, 1, 3]
    assert {line.split(",")[1] for line in (tmp_path / "mot/hall.txt").read_text().splitlines()} == {"1"}
    corrections.undo(name)
    assert ids(tmp_path) == relink(tmp_path) == [1, 2, 1, 2, 3]
    assert rows(tmp_path, "SELECT * FROM aliases") == []


def test_a_split_outlasts_relinking_until_it_is_undone(tmp_path, corrections):
    name = corrections.split(Track("lobby", 1, 3), 21)
    assert ids(tmp_path) == relink(tmp_path) == [1, 2, 4, 2, 3]
    corrections.undo(name)
    assert ids(tmp_path) == relink(tmp_path) == [1, 2, 1, 2, 3]


def test_a_correction_is_tied_to_a_camera_a_time_and_a_box(tmp_path, corrections):
    corrections.split(Track("hall", 1, 4), 31)
    columns = "kind, identity, previous, camera, time_s, x1, y1, x2, y2"
    assert rows(tmp_path, f"SELECT {columns} FROM corrections") == [("split", 4, 2, "hall", 30, 0, 0, 40, 100)]


def test_a_staff_tag_follows_its_person_through_a_merge_and_its_undoing(tmp_path, corrections):
    tag, staff = corrections.tag_staff(2), lambda: rows(tmp_path, "SELECT * FROM staff")
    merge = corrections.merge(1, 2)
    assert staff() == [(1,)]
    corrections.undo(merge)
    relink(tmp_path)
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
    Corrections(tmp_path).merge(1, 2)
    assert ids(tmp_path) == relink(tmp_path) == [1, 1, 3, 4]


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
        Corrections(tmp_path).merge(b, c)
        Corrections(tmp_path).split(Track("lobby", 1, 3), 21)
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
        name = Corrections(tmp_path / "a").merge(1, 2)
        until(lambda: ids(tmp_path / "b") == [1, 1])
        Corrections(tmp_path / "b").undo(name)
        until(lambda: sorted(ids(tmp_path / "a")) == [1, 2])


def test_a_request_follows_an_id_that_was_merged_away_while_it_waited(tmp_path, url, corrections):
    with reopen_site(tmp_path, ()) as site:
        after = site.store.last_event()
        site.store.submit(Request("merged", "first", 1, 2, made_s=1, after=after))
        site.store.submit(Request("merged", "second", 2, 3, made_s=2, after=after))
        site.drain(threading.Event())
    assert ids(tmp_path) == [1] * 5


@pytest.mark.parametrize("seed", range(6))
def test_after_any_corrections_the_gallery_and_the_results_agree(tmp_path, seed):
    dice, names = random.Random(seed), []
    scene = [Walk(("lobby", "hall")[n % 2], 9 * n, dice.choices("ABCD", k=2) * 3, cuts=(2, 4)) for n in range(8)]
    record(tmp_path, config(), filmed(*scene))
    corrections = Corrections(tmp_path)
    for _ in range(12):
        seen = rows(tmp_path, "SELECT identity, camera, track, start_s FROM sightings")
        (identity, camera, track, start_s), (other, *_) = dice.choices(seen, k=2)
        with suppress(InputError):
            match dice.choice("mmssuutfr"):
                case "m":
                    names.append(corrections.merge(identity, other))
                case "s":
                    names.append(corrections.split(Track(camera, 1, track), start_s))
                case "t":
                    names.append(corrections.tag_staff(identity))
                case "u" if names:
                    corrections.undo(dice.choice(names))
                case "f" if len({row[0] for row in seen}) > 2:
                    corrections.forget(identity)
                case "r":
                    relink(tmp_path)
        with closing(open_store(None, tmp_path / folder.DATABASE, MODEL)) as store:
            sightings = Linker(config(), store.load()).gallery.sightings.values()
        with closing(folder.open_results(tmp_path)) as database:
            shown = [database.identities.identity_at(s.track, s.start_s) for s in sightings]
        assert shown == [sighting.identity for sighting in sightings]
        assert set(shown) == set(ids(tmp_path))
        assert not rows(tmp_path, "SELECT * FROM aliases WHERE alias IN (SELECT identity FROM spans)")
