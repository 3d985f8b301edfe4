import csv
import io
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from reid_pipeline.analytics.counts import Flow, count, keep_counts
from reid_pipeline.analytics.reader import Period, reading
from reid_pipeline.analytics.report import report
from reid_pipeline.analytics.tables import as_csv
from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results

DOOR = {
    "id": "lobby",
    "lines": {"door": [[0, 100], [200, 100]]},
    "zones": {"desk": [[0, 0], [100, 0], [100, 300], [0, 300]]},
}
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
    counts = counted(tmp_path, WALKS)
    assert [(p.camera, p.visitors, p.visits, p.dwell_s) for p in [counts.site, *counts.cameras]] == [
        (None, 3, 5, 56),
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


def test_kept_counts_equal_those_of_the_results_that_they_outlive(tmp_path):
    random, config = np.random.default_rng(0), site([DOOR, "hall"])
    walks = []
    for identity in range(1, 13):
        start_s = int(random.integers(300))
        for _ in range(4):
            end_s = start_s + int(random.integers(2, 70))
            walks.append(
                Walk(identity, random.choice(["lobby", "hall"]), start_s, end_s, random.integers(200, size=(3, 2)))
            )
            start_s = end_s + int(random.integers(1, 8))
    before = counted(tmp_path, walks, config, origin_s=NOON_S - 180)
    with closing(sqlite3.connect(tmp_path / "results.db")) as db, db:
        for from_s in range(NOON_S - 180, NOON_S + 600, 60):
            keep_counts(db, config, from_s, from_s + 60)
            db.execute(
                "DELETE FROM spans WHERE (source, track) IN (SELECT source, track FROM tracks WHERE end_s < ?)",
                [from_s + 60],
            )
            db.execute("DELETE FROM boxes WHERE time_s < ?", [from_s])
        db.execute("INSERT INTO meta VALUES ('counted_until_s', ?)", [json.dumps(NOON_S + 600)])
        assert not db.execute("SELECT * FROM spans").fetchall()
    with reading(tmp_path, config) as reader:
        after = count(reader)

    def totals(counts):
        places = [replace(p, occupancy=max(p.occupancy)) for p in [counts.site, *counts.cameras, *counts.zones]]
        return places, counts.flows, sum(counts.lines[0].entries), sum(counts.lines[0].exits)

    assert after.steps_s == [NOON_S - 3600, NOON_S]
    assert totals(after) == totals(before)
    assert all(totals(after))


def test_days_begin_at_the_sites_midnight_when_its_clocks_change(tmp_path):
    config = site(timezone="Europe/Paris")
    counts = counted(tmp_path, [Walk(1, "lobby", 0, 1), Walk(2, "lobby", 40 * 86400, 40 * 86400 + 1)], config)
    assert [datetime.fromtimestamp(time_s, config.timezone).hour for time_s in counts.steps_s] == [0] * 41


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
    assert "<b>" not in report(counts, config.timezone, name)
