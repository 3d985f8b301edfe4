import csv
import io
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from reid_pipeline.analytics.counts import Flow, ZoneFlow, count
from reid_pipeline.analytics.kept import keep_counts
from reid_pipeline.analytics.reader import Period, reading
from reid_pipeline.analytics.report import report
from reid_pipeline.analytics.tables import as_csv
from reid_pipeline.results.expiring import expire_results
from reid_pipeline.results.meta import write_meta
from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results

DOOR = {
    "id": "lobby",
    "lines": {"door": [[0, 100], [200, 100]]},
    "zones": {"desk": [[0, 0], [100, 0], [100, 300], [0, 300]]},
}
SHELF = {"id": "hall", "zones": {"shelf": DOOR["zones"]["desk"]}}
WALKS = [
    Walk(1, "lobby", 0, 10),
    Walk(1, "lobby", 12, 20),  # hidden for 2 s
    Walk(2, "lobby", 5, 15),
    Walk(1, "hall", 30, 40),
    Walk(3, "hall", 35, 45),
    Walk(1, "lobby", 50, 56),
]


def counted(folder, walks, config=None, **keys):
    with write_results(folder, walks, config or site(), **keys) as reader:
        return count(reader)


def test_visitors_visits_dwell_and_flows(tmp_path):
    counts = counted(tmp_path, WALKS, watched=range(57))
    assert [(p.camera, p.visitors, p.visits, p.dwell_s) for p in [counts.site, *counts.cameras]] == [
        (None, 3, 3, 56),
        ("lobby", 2, 3, 36),
        ("hall", 2, 2, 20),
    ]
    assert counts.flows == [Flow("hall", "lobby", 1), Flow("lobby", "hall", 1)]
    occupancy = dict(zip(np.subtract(counts.steps_s, NOON_S), counts.site.occupancy, strict=True))
    assert [occupancy[second] for second in (0, 7, 11, 17, 25, 37, 56)] == [1, 2, 2, 1, 0, 2, 1]


def test_somebody_in_two_cameras_at_once_is_one_occupant(tmp_path):
    counts = counted(tmp_path, [Walk(1, "lobby", 0, 10), Walk(1, "hall", 4, 14)])
    assert (max(counts.site.occupancy), counts.site.dwell_s) == (1, 14)


def test_a_camera_that_has_been_removed_still_counts_for_the_site(tmp_path):
    write_results(tmp_path, WALKS, site())
    with reading(tmp_path, site(["lobby"])) as reader:
        counts = count(reader)
    assert (counts.site.visitors, [camera.camera for camera in counts.cameras]) == (3, ["lobby"])


def test_a_period_cuts_visits_at_its_ends(tmp_path):
    with write_results(tmp_path, WALKS, site()) as reader:
        counts = count(reader, Period(NOON_S + 18, NOON_S + 32))
        assert (counts.site.visitors, [camera.dwell_s for camera in counts.cameras]) == (1, [2, 2])
        assert count(reader, Period(NOON_S + 100)).site.visitors == 0


@pytest.mark.parametrize(
    ("spots", "entries", "exits"),
    [
        ([(50, 60), (50, 140)], 1, 0),
        ([(50, 140), (50, 60)], 0, 1),
        ([(50, 60), (50, 140), (50, 60)], 1, 1),
        ([(250, 60), (250, 140)], 0, 0),  # past the line's end
        ([(50, 60), *[(50, 98), (50, 102)] * 5, (50, 140)], 1, 0),  # dithering on it
    ],
)
def test_a_line_counts_each_real_crossing_once(tmp_path, spots, entries, exits):
    (door,) = counted(tmp_path, [Walk(1, "lobby", 0, 10, spots)], site([DOOR])).lines
    assert (sum(door.entries), sum(door.exits)) == (entries, exits)


def test_a_crossing_counts_though_the_track_breaks_on_the_line(tmp_path):
    walks = [Walk(1, "lobby", 0, 2, [(50, 60), (50, 90)]), Walk(1, "lobby", 4, 6, [(50, 110), (50, 140)])]
    assert sum(counted(tmp_path, walks, site([DOOR])).lines[0].entries) == 1


def test_a_zone_times_the_feet_that_are_in_it(tmp_path):
    (desk,) = counted(tmp_path, [Walk(1, "lobby", 0, 20, [(51, 200), (151, 200), (51, 200)])], site([DOOR])).zones
    assert (desk.visits, desk.dwell_s, max(desk.occupancy)) == (2, 9.6, 1)
    assert desk.visitors == 1


def test_somebody_who_lingers_on_a_line_has_crossed_it_when_they_step_off(tmp_path):
    walks = [Walk(1, "lobby", 0, 100, [(50, 60), *[(50, 100)] * 19, (50, 140)])]
    with write_results(tmp_path, walks, site([DOOR])) as reader:
        parts = [count(reader, period) for period in (Period(end_s=NOON_S + 90), Period(NOON_S + 90))]
    assert [sum(part.lines[0].entries) for part in parts] == [0, 1]


@pytest.mark.parametrize(("absent_s", "visits"), [(1, 1), (1.2, 2), (2.8, 2)])
def test_an_absence_of_more_than_a_second_ends_a_stay_in_a_zone(tmp_path, absent_s, visits):
    walks = [Walk(1, "lobby", start_s, start_s + 2, [(50, 200)] * 2) for start_s in (0, 2 + absent_s)]
    counts = counted(tmp_path, walks, site([DOOR]))
    assert (counts.zones[0].visits, counts.cameras[0].visits) == (visits, 1)


def test_zones_of_one_name_are_one_zone(tmp_path):
    walks = [Walk(1, "lobby", 0, 10, [(50, 200)] * 2), Walk(1, "hall", 4, 14, [(50, 200)] * 2)]
    (desk,) = counted(tmp_path, walks, site([DOOR, DOOR | {"id": "hall"}])).zones
    assert (desk.camera, desk.visits, desk.dwell_s, max(desk.occupancy)) == (None, 1, 14, 1)


def test_a_zone_follows_on_the_last_one_for_an_hour(tmp_path):
    walks = [
        Walk(1, camera, start_s, start_s + 2) for camera, start_s in [("lobby", 0), ("hall", 900), ("lobby", 5000)]
    ]
    with write_results(tmp_path, walks, site([DOOR, SHELF])) as reader:
        assert count(reader, Period(NOON_S + 800)).zone_flows == [ZoneFlow("desk", "shelf", 1)]


def test_a_visit_counts_where_it_begins_and_its_mean_is_true_of_any_part(tmp_path):
    with write_results(tmp_path, [Walk(1, "lobby", 0, 30), Walk(2, "lobby", 10, 20)], site()) as reader:
        lobby = count(reader, Period(NOON_S + 10, NOON_S + 20)).cameras[0]
    assert (lobby.visitors, lobby.visits, lobby.dwell_s, lobby.mean_s) == (2, 1, 20, 10)


def test_a_heat_map_holds_the_time_that_feet_spent_in_each_cell(tmp_path):
    walks = [Walk(1, "lobby", 0, 30, [(15, 55)] * 2), Walk(2, "lobby", 0, 10, [(319, 95)] * 2)]
    (lobby,) = counted(tmp_path, walks).heat_maps
    seconds = np.array(lobby.seconds)
    assert (lobby.cell_px, seconds[5, 1], seconds[9, 31], seconds.sum()) == (10, 30, 10, 40)


def table(counts, name, config):
    return list(csv.DictReader(io.StringIO(as_csv(counts, name, config.timezone).decode("utf-8-sig"))))


def test_time_with_no_footage_is_a_gap_and_not_nobody(tmp_path):
    config = site([DOOR, "hall"])
    counts = counted(tmp_path, WALKS[:1], config, watched=[*range(20), *range(40, 60)])
    assert counts.cameras[0].occupancy == [1] * 11 + [0] * 9 + [None] * 20 + [0] * 20
    assert counts.lines[0].entries == [0] * 20 + [None] * 20 + [0] * 20
    rows = [row for row in table(counts, "occupancy", config) if row["zone"]]
    assert [(row["people"], row["footage_s"]) for row in rows[19:21]] == [("0", "1.0"), ("", "0.0")]
    assert "No footage: lobby for 20 s, hall for 20 s." in (page := report(counts, config, "shop"))
    assert page.count('class="gap"') == 5 * 20  # in the charts of the site, two cameras, a zone and a line


def test_a_period_after_the_results_is_stated_and_holds_no_counts(tmp_path):
    with write_results(tmp_path, WALKS, config := site()) as reader:
        counts = count(reader, Period(NOON_S + 43200, NOON_S + 43200 + 86400))
    assert (len(counts.steps_s), set(counts.site.occupancy)) == (96, {None})
    row = table(counts, "dwell", config)[0]
    assert (row["time"], row["until"], row["visits"]) == ("2026-03-02T00:00:00+00:00", "2026-03-03T00:00:00+00:00", "")
    assert "2026-03-02 00:00:00 to 2026-03-03 00:00:00" in (page := report(counts, config, "shop"))
    assert "<h2>No footage</h2>" in page


def test_undated_footage_gets_no_date(tmp_path):
    rows = table(counted(tmp_path, WALKS, origin_s=60), "occupancy", site())
    assert (rows[0]["time"], rows[-1]["until"]) == ("00:01:00", "00:01:57")


def expire(folder, config, minutes_s):
    with closing(sqlite3.connect(folder / "results.db")) as db, db:
        for from_s in minutes_s:
            keep_counts(db, config, from_s, from_s + 60)
            write_meta(db, counted_until_s=from_s + 60)
            expire_results(db, from_s)


def test_a_kept_hour_is_an_hour_of_the_sites_clock(tmp_path):
    config = site(timezone="Asia/Kolkata")  # where noon in UTC is 17:30
    write_results(tmp_path, [Walk(1, "lobby", 2400, 2410)], config)
    expire(tmp_path, config, range(NOON_S + 2400, NOON_S + 2580, 60))
    with reading(tmp_path, config) as reader:
        counts = count(reader, Period(NOON_S - 1800, NOON_S + 5400))
    rows = [(row["time"][11:16], row["people"]) for row in table(counts, "occupancy", config) if not row["camera"]]
    assert rows == [("17:00", ""), ("18:00", "1")]


@pytest.mark.parametrize("until_s", [60, 240, 720])
def test_kept_counts_equal_those_of_the_results_that_they_outlive(tmp_path, until_s):
    random, config = np.random.default_rng(0), site([DOOR, SHELF])
    walks = []
    for identity in range(1, 13):
        start_s = int(random.integers(300))
        for _ in range(4):
            end_s = start_s + int(random.integers(2, 70))
            walks.append(
                Walk(identity, random.choice(["lobby", "hall"]), start_s, end_s, random.integers(200, size=(3, 2)))
            )
            start_s = end_s + int(random.choice([1, 2, 5, 70]))
    before = counted(tmp_path, walks, config, origin_s=NOON_S - 180, watched=range(720))
    expire(tmp_path, config, range(NOON_S - 180, NOON_S + until_s, 60))
    with reading(tmp_path, config) as reader:
        after = count(reader)

    def totals(counts):
        places = [counts.site, *counts.cameras, *counts.zones]
        places = [replace(p, occupancy=max(p.occupancy), footage_s=sum(p.footage_s)) for p in places]
        return places, counts.flows, counts.zone_flows, sum(counts.lines[0].entries), sum(counts.lines[0].exits)

    assert after.steps_s == [NOON_S - 3600, NOON_S]
    assert totals(after) == totals(before)
    assert all(totals(after))


def test_days_begin_at_the_sites_midnight_when_its_clocks_change(tmp_path):
    config = site(timezone="Europe/Paris")
    counts = counted(tmp_path, [Walk(1, "lobby", 0, 1), Walk(2, "lobby", 40 * 86400, 40 * 86400 + 1)], config)
    assert [datetime.fromtimestamp(time_s, config.timezone).hour for time_s in counts.steps_s] == [13] + [0] * 40


@pytest.mark.parametrize("name", ["=1+1", " @SUM(A1)", "a;=1+1", '<b>"é", too</b>'])
def test_names_stay_text_in_csv_and_in_the_report(tmp_path, name):
    config = site([{"id": "lobby", "zones": {name: DOOR["zones"]["desk"]}, "lines": {name: DOOR["lines"]["door"]}}])
    counts = counted(tmp_path, WALKS[:1], config)
    for table, column in ("dwell", 1), ("occupancy", 2), ("lines", 2):
        text = as_csv(counts, table, config.timezone).decode("utf-8-sig")
        assert list(csv.reader(io.StringIO(text)))[-1][column].replace("'", "") == name
        for delimiter in ",;":
            cells = [cell.strip() for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
            assert not any(cell.startswith(("=", "@")) for cell in cells)
    assert "<b>" not in report(counts, config, name)
