"""Counts as CSV."""

import csv
import re
from collections.abc import Iterator
from dataclasses import astuple
from datetime import datetime
from io import StringIO
from itertools import pairwise
from typing import Literal
from zoneinfo import ZoneInfo

from reid_pipeline.analytics.counts import Counts
from reid_pipeline.analytics.report import is_dated

Table = Literal["dwell", "occupancy", "lines", "flows", "zone_flows"]
FORMULA = re.compile(r"(^|[;\t\r\n])(\s*[=+@-])")


def as_csv(counts: Counts, table: Table, zone: ZoneInfo) -> bytes:
    """UTF-8 with the mark that Excel needs to read it so. No name can be taken for a formula."""
    text = StringIO()
    rows = ([inert(cell) for cell in row] for row in _rows(counts, table, zone))
    csv.writer(text).writerows(rows)
    return text.getvalue().encode("utf-8-sig")


def _rows(counts: Counts, table: Table, zone: ZoneInfo) -> Iterator[tuple]:
    """Every row states its period, and how much footage there was of it. With none, its counts are blank."""
    times = [stamp(time_s, zone if is_dated(counts) else None) for time_s in (*counts.steps_s, counts.end_s)]
    period, steps = (times[0], times[-1]), list(enumerate(pairwise(times)))
    places = [counts.site, *counts.cameras, *counts.zones]
    match table:
        case "dwell":
            yield "camera", "zone", "visitors", "visits", "dwell_s", "mean_s", "time", "until", "footage_s"
            for p in places:
                totals = (p.visitors, p.visits, p.dwell_s, p.mean_s) if any(p.footage_s) else (None,) * 4
                yield p.camera, p.zone, *totals, *period, round(sum(p.footage_s), 2)
        case "occupancy":
            yield "time", "camera", "zone", "people", "until", "footage_s"
            for n, (time, until) in steps:
                yield from ((time, p.camera, p.zone, p.occupancy[n], until, p.footage_s[n]) for p in places)
        case "lines":
            yield "time", "camera", "line", "entries", "exits", "until", "footage_s"
            for n, (time, until) in steps:
                for line in counts.lines:
                    yield time, line.camera, line.line, line.entries[n], line.exits[n], until, line.footage_s[n]
        case "flows" | "zone_flows":
            place, flows = ("camera", counts.flows) if table == "flows" else ("zone", counts.zone_flows)
            yield f"from_{place}", f"to_{place}", "moves", "time", "until", "footage_s"
            yield from ((*astuple(flow), *period, round(sum(counts.site.footage_s), 2)) for flow in flows)


def file_name(counts: Counts, name: str, zone: ZoneInfo) -> str:
    """Returns a name with the period in it, which a table with no rows states nowhere else."""
    ends = (
        stamp(time_s, zone if is_dated(counts) else None).replace(":", "") for time_s in (counts.start_s, counts.end_s)
    )
    return "_".join([name, *ends])


def stamp(time_s: float, zone: ZoneInfo | None, unit: Literal["seconds", "milliseconds"] = "seconds") -> str:
    """Returns ISO 8601 with the site's offset, or with no zone the time since the start of undated footage."""
    if zone:
        return datetime.fromtimestamp(round(time_s, 3), zone).isoformat(timespec=unit)
    minutes, milliseconds = divmod(round(1000 * abs(time_s)), 60_000)
    clock = f"{'-' if time_s < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
    return clock[:-4] if unit == "seconds" else clock


def inert(cell: object) -> object:
    """Marks a formula as text, also after a semicolon or a tab, where a spreadsheet may begin a cell despite quotes."""
    return FORMULA.sub(r"\1'\2", cell) if isinstance(cell, str) else cell
