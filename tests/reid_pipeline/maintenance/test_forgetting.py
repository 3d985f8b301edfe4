import json
import threading
from contextlib import closing

import pytest
import redis

from reid_pipeline.identity.sighting import decode_sighting
from reid_pipeline.linking import replica
from reid_pipeline.maintenance.corrections import Corrections
from reid_pipeline.maintenance.relink import reopen_site
from reid_pipeline.results import folder
from reid_pipeline.store import open_store
from tests.reid_pipeline.folders import (
    MODEL,
    config,
    filmed,
    found,
    ids,
    live,
    living,
    opened,
    record,
    rows,
    traces,
    until,
)
from tests.reid_pipeline.identity.script import Walk


def three_walks():
    return filmed(Walk("lobby", 0, ["A"] * 5), Walk("lobby", 1, ["B"] * 5, left=200), Walk("hall", 12, ["A"] * 5))


def prototypes(output, url, identity):
    """The gallery's vectors are means of the clips', and so are traces of their own."""
    with closing(open_store(url, output / folder.DATABASE, MODEL)) as store:
        sightings = [decode_sighting(record) for key, record in store.load().items() if key.startswith("sighting/")]
    return {sighting.embedding.tobytes()[40:56] for sighting in sightings if sighting.identity == identity}


def test_no_byte_of_a_forgotten_persons_vectors_or_thumbnails_is_left(cli, tmp_path, url):
    record(tmp_path, config(store=url), footage := three_walks())
    theirs = traces(footage, {1, 3}) | prototypes(tmp_path, url, 1)
    assert found(theirs, tmp_path) and (not url or found(theirs, url=url))
    assert "Person 1 is forgotten" in cli("forget", tmp_path, 1).output
    assert not found(theirs, tmp_path, url=url)
    assert rows(tmp_path, "SELECT track, count(*) FROM clips JOIN crops ON clip = id GROUP BY 1") == [(2, 5)]
    assert "nobody has the id 1" in cli("forget", tmp_path, 1, status=2).output


def test_their_rows_and_exports_go_and_relinking_does_not_bring_them_back(tmp_path):
    record(tmp_path, config(), three_walks())
    (tmp_path / "video").mkdir()
    (video := tmp_path / "video/hall.mp4").touch()
    Corrections(tmp_path).tag_staff(1)
    assert Corrections(tmp_path).forget(1) == [video]
    with reopen_site(tmp_path, ()) as site:
        site.relink(threading.Event())
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert [(event["kind"], event["identity"]) for event in events] == [("new", 2), ("forgotten", 1)]
    assert (ids(tmp_path), rows(tmp_path, "SELECT * FROM corrections")) == ([2], [])
    assert rows(tmp_path, "SELECT DISTINCT track FROM boxes ORDER BY 1") == [(0,), (2,)]
    assert (tmp_path / "mot/hall.txt").read_text() == ""


def test_a_track_that_changed_hands_loses_only_their_part(tmp_path):
    record(tmp_path, config(), footage := filmed(Walk("lobby", 0, list("AAAABBBBAAAA"), cuts=(4, 8))))
    first, middle, last = ids(tmp_path)
    assert first == last != middle
    Corrections(tmp_path).forget(middle)
    with reopen_site(tmp_path, ()) as site:
        site.relink(threading.Event())
    assert not found(traces(footage[4:8], {1}), tmp_path)
    frames = [int(line.split(",")[0]) for line in (tmp_path / "mot/lobby.txt").read_text().splitlines()]
    assert frames == [1, 2, 3, 4, 9, 10, 11, 12]


def test_somebody_who_is_in_view_stays_forgotten_for_the_rest_of_their_track(tmp_path, url):
    footage = filmed(Walk("lobby", 0, ["A"] * 12), Walk("lobby", 30, ["A"] * 3))
    with living(tmp_path, config(store=url)) as site:
        for observation in footage[:5]:
            site.add(observation)
        until(lambda: ids(tmp_path))
        Corrections(tmp_path).forget(1)
        assert not found(traces(footage, {1}), tmp_path, url=url)
        for observation in footage[5:]:
            site.add(observation)
        site.drain()
        assert not found(traces(footage, {1}), tmp_path, url=url)
    assert ids(tmp_path) == [2]


def test_a_process_that_was_down_forgets_too_and_sends_nothing_of_them_from_its_spool(tmp_path, redis_url):
    site, footage = config(store=redis_url), filmed(Walk("lobby", 0, ["A"] * 12))
    live(tmp_path / "a", site, footage[:5])
    with opened(tmp_path / "a", site) as database:
        for observation in footage[5:]:
            database.observations.spool(observation, 99)
    live(tmp_path / "b", site, [])
    Corrections(tmp_path / "b").forget(1)
    assert found(traces(footage, {1}), tmp_path / "a")
    assert [event.kind for event in live(tmp_path / "a", site, [])] == ["forgotten"]
    assert not found(traces(footage, {1}), tmp_path, url=redis_url)


def test_what_another_process_sends_before_it_has_heard_is_taken_out_again(tmp_path, redis_url):
    site, footage = config(store=redis_url), filmed(Walk("lobby", 0, ["A"] * 12))
    live(tmp_path, site, footage[:5])
    Corrections(tmp_path).forget(1)
    with closing(open_store(redis_url, "", MODEL)) as store:
        store.append(footage[5])
    live(tmp_path, site, [])
    assert not found(traces(footage, {1}), tmp_path, url=redis_url)
    assert ids(tmp_path) == []


def test_a_kill_after_the_rows_went_leaves_the_wiping_to_the_next_start(tmp_path, monkeypatch):
    record(tmp_path, config(), three_walks())
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(replica, "wipe", lambda *_: 1 / 0)
        Corrections(tmp_path).forget(1)
    assert '"new", "time_s": 0.0, "identity": 1' in (tmp_path / "events.jsonl").read_text()
    record(tmp_path, config(), [])
    assert '"new", "time_s": 0.0, "identity": 1' not in (tmp_path / "events.jsonl").read_text()


def test_redis_rewrites_its_own_files(tmp_path, start_redis):
    (files := tmp_path / "redis").mkdir()
    options = "--appendonly", "yes", "--appendfsync", "always", "--save", "3600 1", "--rdbcompression", "no"
    url = f"redis://127.0.0.1:{start_redis(*options, '--dir', str(files))}"
    record(tmp_path / "results", config(store=url), footage := three_walks())
    with redis.from_url(url) as server:
        server.save()
        assert found(traces(footage, {1, 3}), files)
        Corrections(tmp_path / "results").forget(1)
        until(lambda: (info := server.info())["rdb_saves"] == 2 and not info["rdb_bgsave_in_progress"])
    until(lambda: len(list(files.glob("appendonlydir/*"))) == 3)
    assert not found(traces(footage, {1, 3}), files)
    assert found(traces(footage, {2}), files)
