import heapq
import math
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest
from pydantic import ValidationError

from reid_pipeline.analytics.counts import count
from reid_pipeline.analytics.paths import Paths
from reid_pipeline.analytics.reader import Period, reading
from reid_pipeline.config import load_config
from reid_pipeline.maintenance import activity as writing
from reid_pipeline.maintenance import announcing
from reid_pipeline.maintenance.activity import ActivityWriter
from reid_pipeline.results import activity
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.settings import results_config
from reid_pipeline.sqlite import connect_to_read
from reid_pipeline.types import Event, Observation, Track
from tests.reid_pipeline import folders
from tests.reid_pipeline.analytics.bustle import bustle, bustling_site, write_bustle
from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results
from tests.reid_pipeline.identity import script
from tests.reid_pipeline.samples import follow

RULES = [
    {"name": "waiting", "zone": "desk", "longer_than": "4s"},
    {"name": "crowd", "zone": "desk", "more_than": 1},
    {"name": "unpaid", "zone": "mat", "without": "shelf", "within": "30s"},
]
TILL, EXIT, ELSEWHERE = ([(x, 100)] * 2 for x in (50, 150, 250))
SHOP = {
    "id": "lobby",
    "zones": {"till": [[0, 0], [100, 0], [100, 200], [0, 200]], "exit": [[101, 0], [200, 0], [200, 200], [101, 200]]},
}
EVERYWHERE = {"floor": [[-1, -1], [9999, -1], [9999, 9999], [-1, 9999]]}


def told(folder):
    with closing(connect_to_read(folder / "results.db")) as db:
        return [message for _, message in activity.read_after(db, 0, 10**6)]


def believed(messages):
    """Returns what a receiver holds once it has applied every correction, without occupancy."""
    held = {}
    for message in messages:
        if message.kind == "retracted":
            del held[message.corrects]
        elif message.kind == "corrected":
            held[message.corrects] = replace(message, id=message.corrects, kind=message.of, corrects=None, of=None)
        elif message.kind != "occupancy":
            held[message.id] = message
    # Somebody whom two cameras see may be in either when their time is up.
    held |= {name: replace(m, camera=None, track=None, box=None) for name, m in held.items() if m.rule == "waiting"}
    return {name: replace(message, previous=None, confidence=None) for name, message in held.items()}


def announced(folder, config, events=()):
    """Returns the log of results whose footage is over."""
    with closing(ResultsDatabase(folder / "results.db")) as database:
        with database.connection as db:
            db.execute("UPDATE sources SET frames = coalesce(frames, 0)")
        database.set_meta(live=False)
        follow(database, events)
        ActivityWriter(config, database).finish()
    return told(folder)


def play(folder, config, items, is_live=False, restarts=()):
    """Feeds observations and events in order of time. Returns each message with the footage's time as it was logged."""
    folder.mkdir(exist_ok=True)
    logged = []
    with closing(ResultsDatabase(folder / "results.db")) as database:
        database.set_meta(live=is_live)
        for camera in () if is_live else config.cameras:
            database.add_source(camera.id, 1, (NOON_S, NOON_S + 1), camera.source, 0)
        for index, item in enumerate(heapq.merge(*items, key=lambda item: item.time_s)):
            if index == 0 or index in restarts:
                writer = ActivityWriter(config, database)
            database.observations.add(item) if isinstance(item, Observation) else follow(database, [item])
            writer.work()
            logged += [
                (item.time_s, message) for _, message in activity.read_after(database.connection, len(logged), 999)
            ]
    return logged


def test_the_activity_of_a_batch_adds_up_to_its_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(announcing, "WINDOW_S", 37)  # as hours of footage are read
    write_bustle(tmp_path, 0, config := bustling_site(rules=RULES))
    with reading(tmp_path, config) as reader:
        counts = count(reader)  # from the boxes, since there is no log so far
    messages = announced(tmp_path, config)

    def of(kind, **fields):
        return [m for m in messages if m.kind == kind and all(getattr(m, k) == v for k, v in fields.items())]

    assert [m.time_s for m in messages] == sorted(m.time_s for m in messages)
    assert len({m.id for m in messages}) == len(messages)
    assert not of("corrected") + of("retracted")
    assert len(of("arrived")) == len(of("departed")) == counts.site.visits
    assert Counter((m.from_camera, m.camera) for m in of("moved")) == {
        (flow.from_camera, flow.to_camera): flow.moves for flow in counts.flows
    }
    for line in counts.lines:
        crossed = [len(of("crossed", camera=line.camera, direction=way)) for way in ("in", "out")]
        assert crossed == [sum(line.entries), sum(line.exits)]
    for zone in counts.zones:
        assert len(of("entered", zone=zone.zone)) == len(of("left", zone=zone.zone)) == zone.visits > 0
        assert sum(m.dwell_s for m in of("left", zone=zone.zone)) == pytest.approx(zone.dwell_s, abs=0.01)
        people = [m.people for m in of("occupancy", zone=zone.zone)]
        assert (max(people), people[-1]) == (max(zone.occupancy), 0)
    assert len(of("alert", rule="waiting")) == sum(m.dwell_s > 4 for m in of("left", zone="desk")) > 0


def test_counts_take_zones_and_lines_from_the_log_only_while_it_is_right(tmp_path, monkeypatch):
    def counted(config):
        with reading(tmp_path, config) as reader:
            return count(reader, Period(NOON_S + 50.3, NOON_S + 170))

    write_bustle(tmp_path, 3, config := bustling_site())
    moved = site([{"id": "lobby", "zones": {"desk": SHOP["zones"]["exit"]}}, "hall"])
    from_boxes = counted(config), counted(moved)
    announced(tmp_path, config)
    assert counted(moved) == from_boxes[1]
    with monkeypatch.context() as patch:
        patch.delattr(Paths, "_paths")
        assert counted(config) == from_boxes[0]
    with closing(ResultsDatabase(tmp_path / "results.db")) as database:
        follow(database, [Event("merged", NOON_S + 400, 2, 3)])
    unannounced = counted(config)
    announced(tmp_path, config)
    assert counted(config) == unannounced != from_boxes[0]


@pytest.mark.parametrize(("seed", "is_live"), [(1, False), (2, True)])
def test_corrections_lead_to_what_a_batch_says_and_restarts_change_no_message(tmp_path, seed, is_live, monkeypatch):
    monkeypatch.setattr(writing, "SILENT_S", math.inf)  # so that the clock plays no part
    write_bustle(tmp_path, seed, config := bustling_site(rules=RULES))
    with closing(sqlite3.connect(tmp_path / "results.db")) as db, db:
        db.execute("UPDATE sources SET path = NULL, size = NULL WHERE ?", [is_live])  # which are part of an id
    logs = []
    for name, restarts in ("steady", ()), ("killed", range(0, 600, 29)):
        play(tmp_path / name, config, bustle(seed), is_live, restarts)
        logs.append(announced(tmp_path / name, config))
    assert {"corrected", "retracted"} < {message.kind for message in logs[0]}
    assert len({message.id for message in logs[0]}) == len(logs[0])
    assert believed(logs[0]) == believed(announced(tmp_path, config))
    assert logs[0] == logs[1]


def test_live_an_alert_is_logged_with_the_observation_that_shows_its_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "SILENT_S", math.inf)
    observations, events = bustle(1)
    named = [replace(event, time_s=event.start_s) for event in events if event.kind == "matched"]
    logged = play(tmp_path, bustling_site(rules=RULES), [observations, named], is_live=True)
    alerts = [(message.rule, time_s - message.time_s) for time_s, message in logged if message.kind == "alert"]
    assert {rule for rule, _ in alerts} == {"waiting", "crowd", "unpaid"}
    assert sorted(delay_s for _, delay_s in alerts)[-len(alerts) // 5] < 1.01  # the others fell where a box was missed
    assert max(delay_s for _, delay_s in alerts) < 2


def test_the_people_of_a_camera_that_is_down_leave_its_zones(tmp_path, monkeypatch):
    config = folders.config(cameras=[{"id": "lobby", "source": "unused.mp4", "zones": EVERYWHERE}])
    monkeypatch.setattr(writing, "SILENT_S", 0.1)
    with folders.living(tmp_path, config) as live:
        for seen in folders.filmed(script.Walk("lobby", 100, "AAAAAA"))[:4]:
            live.add(seen)
        folders.until(lambda: [m.people for m in told(tmp_path) if m.kind == "occupancy"] == [1, 0])
    assert [m.kind for m in told(tmp_path) if m.identity] == ["arrived", "entered", "left"]


def alerts(folder, walks, rule, events=()):
    write_results(folder, walks, config := site([SHOP], rules=[{"name": "rule", **rule}]))
    return [(m.identity, round(m.time_s - NOON_S, 1)) for m in announced(folder, config, events) if m.kind == "alert"]


def test_a_long_stay_raises_one_alert_though_its_track_breaks(tmp_path):
    walks = [Walk(1, "lobby", 0, 20, TILL), Walk(1, "lobby", 20.6, 90, TILL), Walk(2, "lobby", 5, 35, TILL)]
    assert alerts(tmp_path, walks, {"zone": "till", "longer_than": "30s"}) == [(1, 30)]
    (alert,) = (message for message in told(tmp_path) if message.kind == "alert")
    assert (alert.camera, alert.track, alert.box, alert.confidence) == ("lobby", 2, (40, 50, 60, 100), 0.9)


def test_a_crowd_raises_an_alert_each_time_it_grows_past_the_limit(tmp_path):
    walks = [Walk(n, "lobby", *times_s, TILL) for n, times_s in enumerate([(0, 30), (2, 9), (4, 8), (20, 25)], 1)]
    assert alerts(tmp_path, walks, {"zone": "till", "more_than": 1}) == [(2, 2), (4, 20)]


def test_entering_without_having_passed_another_zone_of_late_raises_an_alert(tmp_path):
    paid = [Walk(1, "lobby", 0, 2, TILL), Walk(1, "lobby", 100, 102, EXIT), Walk(1, "lobby", 400, 402, EXIT)]
    walks = [*paid, Walk(2, "lobby", 10, 12, EXIT), Walk(2, "lobby", 20, 22, TILL)]
    assert alerts(tmp_path, walks, {"zone": "exit", "without": "till", "within": "5m"}) == [(2, 10), (1, 400)]


@pytest.mark.parametrize(
    ("keys", "people"), [({}, [1, 2, 3]), ({"skip_staff": True}, [2, 3]), ({"min_confidence": 0.8}, [1, 2])]
)
def test_a_rule_can_skip_staff_and_doubtful_ids(tmp_path, keys, people):
    walks = [Walk(n, "lobby", n, 10, TILL, confidence=confidence) for n, confidence in [(1, 0.9), (2, 0.9), (3, 0.6)]]
    staff = Event("staff", NOON_S + 10, 1, correction="tagged", made_s=0.0)
    assert [who for who, _ in alerts(tmp_path, walks, {"zone": "till", "longer_than": "2s", **keys}, [staff])] == people


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([{"zone": "til", "more_than": 1}], r'rules\[0\].zone: no camera has the zone "til"; use one of till, exit'),
        ([{"zone": "till"}], "exactly one of"),
        ([{"zone": "till", "more_than": 1, "longer_than": "3s"}], "exactly one of"),
        ([{"zone": "till", "more_than": 1, "within": "3s"}], "only for without"),
        ([{"zone": "till", "without": "till"}], "its own zone"),
        ([{"zone": "till", "more_than": 1}] * 2, "duplicate"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(rules, message):
    with pytest.raises(ValidationError, match=message):
        site([SHOP], rules=[{"name": "rule", **rule} for rule in rules])


def test_rules_are_read_from_a_file_and_from_the_results(tmp_path):
    (path := tmp_path / "cameras.yaml").write_text(
        "cameras: [{id: lobby, source: a.mp4, zones: {7: [[0, 0], [90, 0], [90, 90]]}}]\n"
        "rules:\n"
        "  - {name: no, zone: 7, more_than: 0, skip_staff: true, min_confidence: 0.8}\n"
        "  - {name: waiting, zone: 7, longer_than: 1.5m}\n"
    )
    first, second = (config := load_config(path)).rules
    assert (first.name, first.zone, first.more_than, first.skip_staff) == ("no", "7", 0, True)
    assert second.longer_than.total_seconds() == 90
    write_results(tmp_path, [], config)
    assert results_config(tmp_path).rules == config.rules


def test_a_merge_corrects_who_it_was_and_retracts_the_second_arrival(tmp_path):
    write_results(tmp_path, [Walk(1, "lobby", 0, 5, ELSEWHERE), Walk(2, "lobby", 20, 25, TILL)], config := site([SHOP]))
    before = announced(tmp_path, config)
    news = announced(tmp_path, config, [Event("merged", NOON_S + 30, 1, 2, confidence=0.7)])[len(before) :]
    assert [(m.kind, m.of, m.identity, m.previous) for m in news] == [
        ("retracted", "departed", 1, None),
        ("retracted", "arrived", 2, None),
        *(("corrected", kind, 1, 2) for kind in ("entered", "left", "departed")),
    ]
    assert {m.corrects for m in news} < {m.id for m in before}
    assert news[-1].confidence == 0.7


def test_tagging_staff_corrects_their_messages_however_old_and_undoing_it_does_too(tmp_path):
    walks = [script.Walk("lobby", start_s, "AAAA") for start_s in (100, 2000, 4000)]
    folders.live(tmp_path, zoned(), folders.filmed(*walks))
    before = believed(told(tmp_path))
    correction = folders.asking(tmp_path).tag_staff(1)
    assert believed(told(tmp_path)) == {name: replace(message, staff=True) for name, message in before.items()}
    folders.asking(tmp_path).undo(correction)
    assert believed(told(tmp_path)) == before
    assert len(before) == 11  # they have yet to depart for the third time


def zoned(**keys):
    return folders.config(
        cameras=[camera | {"zones": EVERYWHERE} for camera in script.cameras("lobby", "hall")], **keys
    )


def test_forgetting_erases_a_persons_messages_under_any_id_and_is_passed_on(tmp_path):
    walks = [script.Walk("lobby", 100 * n, letter * 4) for n, letter in enumerate("ABC", 1)]
    folders.record(tmp_path, zoned(), folders.filmed(*walks))
    folders.asking(tmp_path).merge(1, 2)
    theirs = {message.id.encode() for message in told(tmp_path) if message.track in (1, 2)}
    assert folders.found(theirs, tmp_path)
    folders.asking(tmp_path).forget(1)
    *rest, last = told(tmp_path)
    assert {(message.identity, message.track) for message in rest} == {(3, 3), (None, None)}
    assert (last.kind, last.identity, last.aliases) == ("forgotten", 1, (2,))
    assert folders.rows(tmp_path, "SELECT DISTINCT track FROM activity_zones") == [(3,)]
    assert not folders.found(theirs, tmp_path)


def test_a_forgotten_id_goes_from_the_messages_of_somebody_who_had_it_by_mistake(tmp_path):
    write_results(tmp_path, [Walk(1, "lobby", 0, 5), Walk(1, "lobby", 100, 105)], config := site())
    announced(tmp_path, config)
    announced(tmp_path, config, [Event("split", NOON_S + 110, 2, 1, Track("lobby", 1, 2), NOON_S + 100)])
    *rest, _ = announced(tmp_path, config, [Event("forgotten", NOON_S + 120, 1)])
    assert [(m.identity, m.previous) for m in rest] == [(None, None)] * 2 + [(2, None)] * 2


def test_messages_expire_with_the_results_and_none_is_retracted_for_it(tmp_path):
    walks = [script.Walk("lobby", start_s, "AAAA") for start_s in (100, 7300)]
    folders.record(tmp_path, zoned(retention="1h"), folders.filmed(*walks))
    folders.relinked(tmp_path)
    assert {message.time_s // 3600 for message in told(tmp_path)} == {2}
    assert [message.kind for message in told(tmp_path) if message.identity] == [
        "arrived",
        "entered",
        "left",
        "departed",
    ]
    assert folders.rows(tmp_path, "SELECT track FROM activity_zones") == [(2,)]


def test_a_batch_announces_nothing_until_it_has_been_linked_again(tmp_path):
    with folders.recording(tmp_path, zoned()) as recorded:
        activity.hold(recorded.replica.database.connection, True)
        for seen in folders.filmed(script.Walk("lobby", 100, "AAAAAAAA")):
            recorded.add(seen)
    assert told(tmp_path) == []
    folders.relinked(tmp_path)
    assert len(believed(told(tmp_path))) == 4


@pytest.mark.parametrize(("run", "raised"), [(folders.record, 2), (folders.live, 0)])
def test_a_new_rule_holds_for_all_of_a_recording_but_not_for_a_live_sites_past(tmp_path, run, raised):
    walks = [script.Walk("lobby", 100, "AAAAAA"), script.Walk("lobby", 200, "BBBBBB"), script.Walk("lobby", 900, "C")]
    run(tmp_path, zoned(), folders.filmed(*walks))
    run(tmp_path, zoned(rules=[{"name": "long", "zone": "floor", "longer_than": "3s"}]), [])
    folders.asking(tmp_path).merge(1, 2)
    assert sum(message.kind == "alert" for message in told(tmp_path)) == raised
