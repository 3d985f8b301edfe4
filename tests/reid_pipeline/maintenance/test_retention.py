from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
from pydantic import ValidationError

from maf_core import InputError
from reid_pipeline.analytics.counts import count
from reid_pipeline.analytics.reader import reading
from reid_pipeline.config import Config
from reid_pipeline.results import folder
from reid_pipeline.store import open_store
from tests.disks import room_for
from tests.reid_pipeline.folders import (
    MODEL,
    asking,
    config,
    filmed,
    found,
    ids,
    live,
    living,
    record,
    relinked,
    rows,
    traces,
    until,
)
from tests.reid_pipeline.identity.script import Walk
from tests.reid_pipeline.samples import observation

HOUR_S, DAY_S = 3600, 86400


def each(period_s, letters):
    """Somebody crosses both cameras once in each period. Their tracks are 1 and 2, 3 and 4, and so on."""
    cameras = ("lobby", 100), ("hall", 110)
    return filmed(*(Walk(c, n * period_s + s, [letter] * 4) for n, letter in enumerate(letters) for c, s in cameras))


def tracks(output, table):
    return [track for (track,) in rows(output, f"SELECT DISTINCT track FROM {table} ORDER BY 1")]


def counted(output, site):
    with reading(output, site) as reader:
        counts = count(reader)
    return counts.site.visitors, [(place.visits, place.dwell_s) for place in counts.cameras], counts.flows


def test_each_kind_goes_at_its_own_age_and_the_counts_stay(tmp_path, url):
    footage, site = (
        each(HOUR_S, "ABCD"),
        config(store=url, retention={"embeddings": "30m", "thumbnails": "90m", "results": "150m"}),
    )
    record(tmp_path / "all", config(), footage)
    record(short := tmp_path / "short", site, footage)
    assert tracks(short, "clips WHERE embedding NOT NULL") == [7, 8]
    assert tracks(short, "clips JOIN crops ON clip = id") == [5, 6, 7, 8]
    assert tracks(short, "boxes") == tracks(short, "spans") == tracks(short, "tracks") == [3, 4, 5, 6, 7, 8]
    assert '"identity": 1,' not in (short / "events.jsonl").read_text()
    assert not found(traces(footage, {1, 2, 3, 4}), short, url=url)
    assert counted(short, site) == counted(tmp_path / "all", site)
    assert counted(short, site)[0] == 4


def test_redis_keeps_nothing_past_its_retention(tmp_path, redis_url):
    retention = {"thumbnails": "30m", "embeddings": "90m", "results": "150m"}
    record(tmp_path, config(store=redis_url, retention=retention), each(HOUR_S, "ABCD"))
    with closing(open_store(redis_url, "", MODEL)) as store:
        kept, events = [seen for _, seen in store.observations(0, 999)], store.events(0, 99)
    assert {clip.track for seen in kept for clip in seen.clips if clip.crops} == {7, 8}
    assert {clip.track for seen in kept for clip in seen.clips} == {5, 6, 7, 8}
    assert {track for seen in kept for track in seen.boxes["track"].tolist()} == {3, 4, 5, 6, 7, 8}
    assert {event.track.number for _, event in events} == {3, 4, 5, 6, 7, 8}


def test_a_recordings_results_are_kept_unless_the_config_says_otherwise(tmp_path):
    record(tmp_path, config(), each(400 * DAY_S, "AB"))
    assert tracks(tmp_path, "clips JOIN crops ON clip = id") == [1, 2, 3, 4]


def test_a_live_run_levels_off_by_default(tmp_path):
    with living(tmp_path, config()) as site:
        for seen in each(20 * DAY_S, "ABC"):
            site.add(seen)
            until(lambda: not site.health().spooled)
        until(lambda: tracks(tmp_path, "spans") == [3, 4, 5, 6] and tracks(tmp_path, "clips") == [5, 6])
    assert counted(tmp_path, config())[0] == 3


def test_a_reader_of_the_events_keeps_its_file_while_nothing_expires(tmp_path):
    with living(tmp_path, config()) as site, (tmp_path / "events.jsonl").open() as log:
        for seen in each(2 * DAY_S, "AB"):
            site.add(seen)
            until(lambda: not site.health().spooled)
        until(lambda: '"track": 4' in (tmp_path / "events.jsonl").read_text())
        assert '"track": 4' in log.read()


def test_counts_expire_too(tmp_path):
    record(tmp_path, config(retention={"results": "1h", "counts": "36h"}), each(DAY_S, "ABC"))
    assert counted(tmp_path, config())[0] == 2


def test_a_camera_that_has_left_the_config_is_still_counted_and_its_vectors_expire(tmp_path):
    live(tmp_path, config(), footage := each(HOUR_S, "A"))
    with living(tmp_path, config(cameras=[{"id": "lobby", "source": "unused.mp4"}], retention="1h")) as site:
        site.add(observation(2 * HOUR_S))
        until(
            lambda: (
                not rows(tmp_path, "SELECT * FROM spans UNION SELECT 1, 1, 1, 1 FROM store_gallery WHERE key LIKE 's%'")
            )
        )
    assert [visits for visits, _ in counted(tmp_path, config())[1]] == [1, 1]
    assert not found(traces(footage, {1, 2}), tmp_path)


def test_a_camera_whose_date_is_far_ahead_wipes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 200.0)
    record(tmp_path, config(retention="1h"), [*each(HOUR_S, "A"), replace(observation(999), time_s=99.0 * DAY_S)])
    assert tracks(tmp_path, "clips") == [1, 2]


def test_relinking_leaves_the_ids_of_those_whose_embeddings_are_gone(tmp_path):
    record(tmp_path, config(retention={"embeddings": "30m"}), each(HOUR_S, "ABA"))
    relinked(tmp_path)
    assert ids(tmp_path) == [1, 1, 2, 2, 1, 1]


def test_a_correction_goes_with_its_people(tmp_path):
    footage = each(HOUR_S, "ABC")
    record(tmp_path, config(), footage[:120])
    asking(tmp_path).merge(1, 2)
    record(tmp_path, config(retention="30m"), footage[120:])
    assert [rows(tmp_path, f"SELECT * FROM {table}") for table in ("corrections", "pins", "aliases")] == [[], [], []]


def test_the_keys_read_as_people_write_them():
    site = config(retention={"results": "2d", "counts": "forever"})
    assert site.retention.in_force(is_live=True) == (timedelta(days=2),) * 3 + (None,)
    assert Config.model_validate(site.model_dump(mode="json")).retention == site.retention
    assert config(retention="90d").retention.in_force(is_live=False) == (timedelta(days=90),) * 3 + (None,)
    with pytest.raises(ValidationError, match="a number with a unit"):
        config(retention={"results": "a week"})


@pytest.mark.parametrize("run", [record, live])
def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(tmp_path, run):
    footage = each(100, "ABC")
    with pytest.raises(InputError, match="disk is full"), room_for(1_500_000):
        run(tmp_path, config(), footage)
    with closing(folder.open_results(tmp_path)) as database:
        assert database.connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert len(list(database.observations.all())) < len(footage)
    run(tmp_path, config(), footage)
    assert ids(tmp_path) == [1, 1, 2, 2, 3, 3]
