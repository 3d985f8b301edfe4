import json
from contextlib import closing
from unittest.mock import ANY

import pytest
import redis

from reid_pipeline.identity.sighting import decode_sighting
from reid_pipeline.linking import replica
from reid_pipeline.linking.outbox import Outbox
from reid_pipeline.results import folder
from reid_pipeline.sqlite import connect
from reid_pipeline.store import open_store
from reid_pipeline.types import Track
from tests.reid_pipeline.folders import (
    MODEL,
    asking,
    config,
    filmed,
    found,
    ids,
    live,
    living,
    logged,
    record,
    relinked,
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
    asking(tmp_path).tag_staff(1)
    assert asking(tmp_path).forget(1) == [video]
    relinked(tmp_path)
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert [(event["kind"], event["identity"]) for event in events] == [("new", 2), ("forgotten", 1)]
    assert (ids(tmp_path), rows(tmp_path, "SELECT * FROM corrections")) == ([2], [])
    assert rows(tmp_path, "SELECT DISTINCT track FROM boxes ORDER BY 1") == [(0,), (2,)]
    assert (tmp_path / "mot/hall.txt").read_text() == ""


def test_a_track_that_changed_hands_loses_only_their_part(tmp_path):
    record(tmp_path, config(), footage := filmed(Walk("lobby", 0, list("AAAABBBBAAAA"), cuts=(4, 8))))
    first, middle, last = ids(tmp_path)
    assert first == last != middle
    asking(tmp_path).forget(middle)
    relinked(tmp_path)
    assert not found(traces(footage[4:8], {1}), tmp_path)
    frames = [int(line.split(",")[0]) for line in (tmp_path / "mot/lobby.txt").read_text().splitlines()]
    assert frames == [1, 2, 3, 4, 9, 10, 11, 12]


def test_somebody_who_is_in_view_stays_forgotten_for_the_rest_of_their_track(tmp_path, url):
    footage = filmed(Walk("lobby", 0, ["A"] * 12), Walk("lobby", 30, ["A"] * 3))
    with living(tmp_path, config(store=url)) as site:
        for observation in footage[:5]:
            site.add(observation)
        until(lambda: ids(tmp_path))
        asking(tmp_path).forget(1)
        assert not found(traces(footage, {1}), tmp_path, url=url)
        for observation in footage[5:]:
            site.add(observation)
        site.drain()
        assert not found(traces(footage, {1}), tmp_path, url=url)
    assert ids(tmp_path) == [2]


def test_a_process_that_was_down_forgets_too_and_sends_nothing_of_them_from_its_outbox(tmp_path, redis_url):
    site, footage = config(store=redis_url), filmed(Walk("lobby", 0, ["A"] * 12))
    live(tmp_path / "a", site, footage[:5])
    with closing(Outbox(tmp_path / "a" / folder.OUTBOX)) as outbox:
        for observation in footage[5:]:
            outbox.put(observation)
    live(tmp_path / "b", site, [])
    asking(tmp_path / "b").forget(1)
    assert found(traces(footage, {1}), tmp_path / "a")
    assert [event.kind for event in live(tmp_path / "a", site, [])] == ["forgotten"]
    assert not found(traces(footage, {1}), tmp_path, url=redis_url)


def test_what_another_process_sends_before_it_has_heard_is_taken_out_again(tmp_path, redis_url):
    site, footage = config(store=redis_url), filmed(Walk("lobby", 0, ["A"] * 12))
    live(tmp_path, site, footage[:5])
    asking(tmp_path).forget(1)
    with closing(open_store(redis_url, "", MODEL)) as store:
        store.append(footage[5])
    live(tmp_path, site, [])
    assert not found(traces(footage, {1}), tmp_path, url=redis_url)
    assert ids(tmp_path) == []


def test_a_kill_after_the_rows_went_leaves_the_wiping_to_the_next_start(tmp_path, monkeypatch):
    record(tmp_path, config(), three_walks())
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(replica, "wipe", lambda config, output, database: database.meta().get("unwiped") and 1 / 0)
        asking(tmp_path).forget(1)
    assert '"new", "time_s": 0.0, "identity": 1' in (tmp_path / "events.jsonl").read_text()
    record(tmp_path, config(), [])
    assert '"new", "time_s": 0.0, "identity": 1' not in (tmp_path / "events.jsonl").read_text()


def test_their_events_go_whatever_ids_they_were_under(tmp_path, url):
    walks = Walk("lobby", 0, list("AAAABBBBAAAA"), cuts=(4, 8)), Walk("hall", 30, list("CBBBB"))
    record(tmp_path, config(store=url), filmed(*walks, Walk("hall", 0, list("DDDD"))))
    first, middle, _, again, _ = ids(tmp_path)
    assert middle == again and rows(tmp_path, "SELECT identity FROM aliases") == [(middle,)]
    asking(tmp_path).merge(first, middle)
    asking(tmp_path).split(Track("lobby", 1, 1), 5)
    asking(tmp_path).forget(split_off := ids(tmp_path)[1])
    logs = [logged(tmp_path)]
    if url:
        logs += [[json.loads(fields[b"json"]) for _, fields in redis.from_url(url).xrange("reid:events")]]
    for log in logs:
        named = [part for event in log for part in [event, *event.get("intervals", ())] if part.get("track") == 1]
        assert named and all(part.get("end_s", 99) <= 4 or part["start_s"] >= 8 for part in named)
        assert log[-1] == {"kind": "forgotten", "time_s": ANY, "identity": split_off, "made_s": ANY}
    assert rows(tmp_path, "SELECT kind FROM corrections") == [("merged",)]
    assert rows(tmp_path, "SELECT * FROM pins WHERE track = 1 AND start_s < 8 AND until_s > 4") == []


def test_a_folder_that_missed_the_purged_events_still_erases_the_footage(tmp_path, redis_url):
    site, footage = config(store=redis_url), filmed(Walk("lobby", 0, ["A"] * 4), Walk("hall", 20, ["A"] * 4))
    live(tmp_path / "away", site, footage)
    live(tmp_path / "here", site, [])
    asking(tmp_path / "here").split(Track("hall", 1, 2), 21)
    asking(tmp_path / "here").forget(2)
    live(tmp_path / "away", site, [])
    assert ids(tmp_path / "away") == [1]
    assert not found(traces(footage, {2}), tmp_path, url=redis_url)


def test_a_folder_that_was_away_for_longer_than_the_retention_still_forgets(tmp_path, redis_url):
    footage = filmed(Walk("lobby", 0, ["A"] * 4), Walk("lobby", 9000, ["B"] * 4))
    record(tmp_path / "away", config(store=redis_url), footage[:19])
    live(tmp_path / "here", site := config(store=redis_url, retention="1h"), [])
    asking(tmp_path / "here").forget(1)
    with living(tmp_path / "here", site) as running:
        for observation in footage[19:]:
            running.add(observation)
        until(lambda: redis.from_url(redis_url).hget("reid:gallery", "erased") == b"[]")
    record(tmp_path / "away", config(store=redis_url), [])
    assert not found(traces(footage, {1}), tmp_path / "away")


def test_the_event_that_forgets_comes_after_all_that_a_reader_of_the_table_has_seen(tmp_path):
    record(tmp_path, config(), three_walks())
    asking(tmp_path).forget(1)
    assert rows(tmp_path, "SELECT position, identity FROM events") == [(2, 2), (4, 1)]


def test_a_consumer_group_outlasts_the_purge_of_the_events(tmp_path, redis_url):
    record(tmp_path, config(store=redis_url), three_walks())
    (server := redis.from_url(redis_url)).xgroup_create("reid:events", "theirs", "3-0")
    asking(tmp_path).forget(1)
    assert [(group["name"], group["last-delivered-id"]) for group in server.xinfo_groups("reid:events")] == [
        (b"theirs", b"3-0")
    ]


def test_a_live_database_is_rewritten_whatever_its_size(tmp_path):
    live(tmp_path, config(), three_walks())
    with closing(connect(tmp_path / folder.DATABASE)) as db, db:
        db.executescript(
            "CREATE TABLE ballast AS SELECT zeroblob(300000000); PRAGMA secure_delete = OFF; DROP TABLE ballast"
        )
    assert (tmp_path / folder.DATABASE).stat().st_size > 256 << 20
    asking(tmp_path).forget(1)
    assert (tmp_path / folder.DATABASE).stat().st_size < 1 << 20


def test_redis_rewrites_its_own_files(tmp_path, start_redis):
    (files := tmp_path / "redis").mkdir()
    options = "--appendonly", "yes", "--appendfsync", "always", "--save", "3600 1", "--rdbcompression", "no"
    url = f"redis://127.0.0.1:{start_redis(*options, '--dir', str(files))}"
    record(tmp_path / "results", config(store=url), footage := three_walks())
    with redis.from_url(url) as server:
        server.save()
        assert found(traces(footage, {1, 3}), files)
        asking(tmp_path / "results").forget(1)
        until(lambda: (info := server.info())["rdb_saves"] == 2 and not info["rdb_bgsave_in_progress"])
    until(lambda: len(list(files.glob("appendonlydir/*"))) == 3)
    assert not found(traces(footage, {1, 3}), files)
    assert found(traces(footage, {2}), files)
