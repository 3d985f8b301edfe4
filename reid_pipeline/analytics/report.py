"""Counts as charts: HTML and SVG with no script, for the page and for a file of their own."""

import math
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader, StrictUndefined

from reid_pipeline.analytics.counts import Counts
from reid_pipeline.analytics.steps import DAY_S
from reid_pipeline.config import Config

TEMPLATES = Path(__file__).with_name("templates")
UNDATED_S = 365 * DAY_S  # footage with no known start begins at 0
SHORT_S = 2.0  # a step that lacks less footage than this is whole


def report(counts: Counts, config: Config, title: str) -> str:
    """A whole document, which loads nothing."""
    return _render("report.html", counts, config, title=title)


def charts(counts: Counts, config: Config) -> str:
    """Its body alone. `charts.css` styles it."""
    return _render("charts.html", counts, config)


def is_dated(counts: Counts) -> bool:
    return counts.end_s >= UNDATED_S


def moment(time_s: float, zone: ZoneInfo, layout: str = "%Y-%m-%d %H:%M:%S") -> str:
    """In the site's zone, or as the time since the start for footage that has no date."""
    if time_s < UNDATED_S:
        (minutes, seconds), sign = divmod(int(abs(time_s)), 60), "-" if time_s <= -1 else ""
        return sign + (
            f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
        )
    return _on_clock(time_s, zone, layout)


def period_of(counts: Counts, zone: ZoneInfo) -> str:
    if not is_dated(counts):
        return f"{moment(counts.start_s, zone)} to {moment(counts.end_s, zone)}"
    return f"{_on_clock(counts.start_s, zone)} to {_on_clock(counts.end_s, zone)}, {zone} time"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60:,} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{round(seconds, 1) if seconds < 1 else rest:g} s"


def _on_clock(time_s: float, zone: ZoneInfo, layout: str = "%Y-%m-%d %H:%M:%S") -> str:
    """A time that the clock shows twice is given with its offset from UTC."""
    local = datetime.fromtimestamp(time_s, zone)
    is_twice = "%H" in layout and local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
    return local.strftime(layout) + (local.isoformat()[-6:] if is_twice else "")


def _render(template: str, counts: Counts, config: Config, **values: str) -> str:
    zone, clock = config.timezone, "%H:%M:%S" if counts.step_s < 60 else "%H:%M"
    layout = "%d %b" if counts.step_s >= DAY_S else f"%d %b {clock}" if counts.end_s - counts.start_s > DAY_S else clock
    lengths_s = [end_s - start_s for start_s, end_s in pairwise([*counts.steps_s, counts.end_s])]

    def missing(footage_s: list[float]) -> list[float]:
        """Returns the seconds of each step that have no footage."""
        gaps_s = ((length_s - seen_s, seen_s) for length_s, seen_s in zip(lengths_s, footage_s, strict=True))
        return [gap_s if gap_s >= SHORT_S or not seen_s else 0 for gap_s, seen_s in gaps_s]

    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters.update(
        tick=lambda time_s: (_on_clock if is_dated(counts) else moment)(time_s, zone, layout),
        duration=duration,
        missing=missing,
        number="{:,}".format,
        even=lambda top: max(2 * math.ceil(top / 2), 2),
        most=lambda values: max(filter(None, values), default=0),
        total=lambda values: sum(filter(None, values)),
    )
    cameras = {camera.id: camera for camera in config.cameras}
    page = environment.get_template(template)
    return page.render(counts=counts, period=period_of(counts, zone), cameras=cameras, **values)
