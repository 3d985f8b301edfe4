"""However a period is cut, its parts add up to what anybody would count in the MOTChallenge files."""

import csv
import io
from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise

import httpx
import numpy as np
import pytest
from typer.testing import CliRunner

from reid_pipeline.analytics import paths
from reid_pipeline.analytics.counts import count
from reid_pipeline.analytics.reader import Period, reading
from reid_pipeline.cli import app
from reid_pipeline.web.server import listen, serving
from tests.reid_pipeline.analytics.bustle import DOOR, LENGTH_S, RATE_FPS, RECTANGLES, bustling_site, write_bustle
from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results


def series(frames, gap_s):
    frames = np.unique(frames)
    return [(part[0], part[-1]) for part in np.split(frames, np.flatnonzero(np.diff(frames) > gap_s * RATE_FPS) + 1)]


def plain_count(folder):
    totals, frames, sides = Counter(), defaultdict(list), {}
    for camera, zones in RECTANGLES.items():
        for frame, person, left, top, width, height, *_ in np.loadtxt(folder / "mot" / f"{camera}.txt", delimiter=","):
            x, y, seen = left + width / 2, top + height, frames[person, camera]
            if seen and frame - seen[-1] > 3 * RATE_FPS:
                sides.pop((person, camera), None)
            seen.append(frame)
            for zone, (x1, y1, x2, y2) in zones.items():
                if x1 < x < x2 and y1 < y < y2:
                    frames[person, zone].append(frame)
            if abs(below := y - DOOR[2]) > 0.06 * height:
                last_x, last_below = sides.get((person, camera), (x, below))
                if (
                    below * last_below < 0
                    and DOOR[0] <= last_x + (x - last_x) * last_below / (last_below - below) <= DOOR[1]
                ):
                    totals[camera, "in" if below > 0 else "out"] += 1
                sides[person, camera] = x, below
    visits = defaultdict(list)
    for (person, place), seen in frames.items():
        for first, last in series(seen, 3 if place in RECTANGLES else 1):
            totals[place, "visits"] += 1
            totals[place, "dwell_s"] += (last - first) / RATE_FPS
            visits[person] += [(first, place)] if place in RECTANGLES else []
    for own in visits.values():
        totals.update((left, reached) for (_, left), (_, reached) in pairwise(sorted(own)) if left != reached)
    return totals


def totals_of(counts):
    totals = Counter({(flow.from_camera, flow.to_camera): flow.moves for flow in counts.flows})
    totals.update({(flow.from_zone, flow.to_zone): flow.moves for flow in counts.zone_flows})
    for place in counts.site, *counts.cameras, *counts.zones:
        totals.update({(place.zone or place.camera, name): getattr(place, name) for name in ("visits", "dwell_s")})
    for line in counts.lines:
        totals.update({(line.camera, "in"): sum(line.entries), (line.camera, "out"): sum(line.exits)})
    return +totals


@pytest.mark.parametrize("seed", range(5))
def test_the_parts_of_any_cut_add_up_to_a_plain_count(tmp_path, seed, monkeypatch):
    write_bustle(tmp_path, seed, config := bustling_site())
    random, plain = np.random.default_rng(seed), plain_count(tmp_path)
    with reading(tmp_path, config) as reader:
        whole = totals_of(count(reader))
        assert len(plain) == 16
        assert {key: whole[key] for key in plain} == pytest.approx(plain, abs=0.01)
        monkeypatch.setattr(paths, "PART_S", 7)  # as visits of hours are read
        for cuts_s in random.uniform(0, LENGTH_S, 3), random.integers(LENGTH_S * RATE_FPS, size=9) / RATE_FPS:
            ends_s = [-np.inf, *NOON_S + np.sort(cuts_s), np.inf]
            parts = sum((totals_of(count(reader, Period(*ends))) for ends in pairwise(ends_s)), Counter())
            assert parts == pytest.approx(whole, abs=0.06)


@pytest.mark.parametrize(
    ("day", "typed", "utc", "stated", "visitors"),
    [
        ("2026-10-25", ("02:15", "02:45"), ("00:15", "00:45"), "02:15:00+02:00 to 2026-10-25 02:45:00+02:00", 1),
        ("2026-10-25", ("02:15+01:00", "03:00"), ("01:15", "02:00"), "02:15:00+01:00 to 2026-10-25 03:00:00,", 2),
        ("2026-10-25", ("02:00", "03:00"), ("00:00", "02:00"), "02:00:00+02:00 to 2026-10-25 03:00:00,", 3),
        ("2026-03-29", ("01:00", "03:00"), ("00:00", "01:00"), "01:00:00 to 2026-03-29 03:00:00,", 1),
        ("2026-03-29", ("02:15", "04:00"), ("01:15", "02:00"), "03:15:00 to 2026-03-29 04:00:00,", 2),
    ],
)
def test_page_csv_and_report_agree_across_changes_of_the_clocks(tmp_path, day, typed, utc, stated, visitors):
    origin_s, from_s, to_s = (datetime.fromisoformat(f"{day}T{time}Z").timestamp() for time in ("00:00", *utc))
    walks = [Walk(1, "lobby", 1800, 1810), Walk(2, "lobby", 5400, 5410), Walk(3, "hall", 5400, 5410)]
    write_results(tmp_path, walks, config := site(timezone="Europe/Paris"), origin_s)
    flags = ["--from", f"{day}T{typed[0]}", "--to", f"{day}T{typed[1]}", "-o", str(tmp_path / "report.html")]
    assert CliRunner().invoke(app, ["report", str(tmp_path), *flags]).exit_code == 0
    with listen("127.0.0.1", 0) as listener, serving(listener, tmp_path, config) as url:
        charts, dwell, occupancy = (
            httpx.get(f"{url}api/{path}", params={"from_s": from_s, "to_s": to_s}, trust_env=False).content.decode(
                "utf-8-sig"
            )
            for path in ("page/charts.html", "counts/dwell.csv", "counts/occupancy.csv")
        )
    assert charts in (tmp_path / "report.html").read_text()
    assert f"{day} {stated}" in charts
    assert f'id="visitors">{visitors}<' in charts
    assert next(csv.DictReader(io.StringIO(dwell)))["visitors"] == str(visitors)
    steps = [row for row in csv.DictReader(io.StringIO(occupancy)) if not row["camera"]]
    times_s = [
        datetime.fromisoformat(text).timestamp() for text in [*(row["time"] for row in steps), steps[-1]["until"]]
    ]
    assert (times_s[0], times_s[-1], len(set(np.diff(times_s)))) == (from_s, to_s, 1)


@pytest.mark.parametrize(("day", "hours"), [((2026, 3, 29), 23), ((2026, 6, 1), 24), ((2026, 10, 25), 25)])
def test_a_day_has_a_step_for_each_of_its_quarters_of_an_hour(tmp_path, day, hours):
    config = site(timezone="Europe/Paris")
    midnight_s = datetime(*day, tzinfo=config.timezone).timestamp()
    with write_results(tmp_path, [Walk(1, "lobby", 0, 1)], config, midnight_s) as reader:
        assert len(count(reader, Period(midnight_s, midnight_s + 3600 * hours)).steps_s) == 4 * hours
