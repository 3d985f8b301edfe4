"""Counts as charts: HTML and SVG with no script, for the page and for a file of their own."""

import math
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader, StrictUndefined

from reid_pipeline.analytics.counts import DAY_S, Counts

TEMPLATES = Path(__file__).with_name("templates")
UNDATED_S = 365 * DAY_S  # footage with no known start begins at 0


def report(counts: Counts, zone: ZoneInfo, title: str) -> str:
    """A whole document, which loads nothing."""
    return _render("report.html", counts, zone, title=title)


def charts(counts: Counts, zone: ZoneInfo) -> str:
    """Its body alone. `charts.css` styles it."""
    return _render("charts.html", counts, zone)


def moment(time_s: float, zone: ZoneInfo, layout: str = "%Y-%m-%d %H:%M:%S") -> str:
    """In the site's zone, or as the time since the start for footage that has no date."""
    if time_s < UNDATED_S:
        minutes, seconds = divmod(int(time_s), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
    return datetime.fromtimestamp(time_s, zone).strftime(layout)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60:,} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def _render(template: str, counts: Counts, zone: ZoneInfo, **values: str) -> str:
    clock = "%H:%M:%S" if counts.step_s < 60 else "%H:%M"
    layout = "%d %b" if counts.step_s >= DAY_S else f"%d %b {clock}" if counts.end_s - counts.start_s > DAY_S else clock
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters.update(
        moment=lambda time_s: moment(time_s, zone),
        tick=lambda time_s: moment(time_s, zone, layout),
        duration=duration,
        number="{:,}".format,
        even=lambda top: max(2 * math.ceil(top / 2), 2),
    )
    dated = counts.start_s >= UNDATED_S
    return environment.get_template(template).render(counts=counts, zone=zone if dated else "", **values)
