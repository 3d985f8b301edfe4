"""Counts as CSV."""

import csv
import re
from collections.abc import Iterator
from datetime import datetime
from io import StringIO
from typing import Literal
from zoneinfo import ZoneInfo

from reid_pipeline.analytics.counts import Counts

Table = Literal["dwell", "occupancy", "lines", "flows"]
FORMULA = re.compile(r"(^|[;\t\r\n])(\s*[=+@-])")


def as_csv(counts: Counts, table: Table, zone: ZoneInfo) -> bytes:
    """UTF-8 with the mark that Excel needs to read it so. No name can be taken for a formula."""
    text = StringIO()
    rows = ([_inert(cell) for cell in row] for row in _rows(counts, table, zone))
    csv.writer(text).writerows(rows)
    return text.getvalue().encode("utf-8-sig")


def _rows(counts: Counts, table: Table, zone: ZoneInfo) -> Iterator[tuple]:
    times = [datetime.fromtimestamp(time_s, zone).isoformat(timespec="seconds") for time_s in counts.steps_s]
    places = [counts.site, *counts.cameras, *counts.zones]
    match table:
        case "dwell":
            yield "camera", "zone", "visitors", "visits", "dwell_s", "mean_s"
            for p in places:
                yield p.camera, p.zone, p.visitors, p.visits, p.dwell_s, round(p.mean_s, 1)
        case "occupancy":
            yield "time", "camera", "zone", "people"
            yield from ((time, p.camera, p.zone, p.occupancy[n]) for n, time in enumerate(times) for p in places)
        case "lines":
            yield "time", "camera", "line", "entries", "exits"
            for n, time in enumerate(times):
                yield from ((time, line.camera, line.line, line.entries[n], line.exits[n]) for line in counts.lines)
        case "flows":
            yield "from_camera", "to_camera", "moves"
            yield from ((flow.from_camera, flow.to_camera, flow.moves) for flow in counts.flows)


def _inert(cell: object) -> object:
    """Also after a semicolon or a tab, where a spreadsheet may begin a cell whatever the quotes say."""
    return FORMULA.sub(r"\1'\2", cell) if isinstance(cell, str) else cell
