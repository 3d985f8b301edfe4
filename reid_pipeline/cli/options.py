"""What the commands that look at results share: their options, and reading a period."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maf_core.errors import InputError

if TYPE_CHECKING:
    from reid_pipeline.analytics.reader import Period, Reader
    from reid_pipeline.config import Config

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.", show_default=False)]
Edited = Annotated[
    Path | None,
    typer.Option("--config", metavar="CAMERAS.yaml", help="Use this, as with new zones, and not the run's own config."),
]
From = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="Such as 2026-03-01T08:00, or 1:30 if undated.")
]
To = Annotated[str | None, typer.Option("--to", metavar="TIME", help="In the config's timezone too.")]


def period_between(reader: "Reader", start: str | None, end: str | None) -> "Period":
    from reid_pipeline.analytics.reader import ALWAYS, Period

    period = Period(
        ALWAYS.start_s if start is None else _seconds(reader, "--from", start),
        ALWAYS.end_s if end is None else _seconds(reader, "--to", end),
    )
    if period.start_s > period.end_s:
        raise InputError("--from is after --to; swap them")
    return period


def _seconds(reader: "Reader", flag: str, text: str) -> float:
    from reid_pipeline.analytics.report import UNDATED_S

    is_undated = (extent := reader.extent()) and extent.start_s < UNDATED_S
    if is_undated and (elapsed := re.fullmatch(r"(?:(\d{1,4}):)?(\d{1,4}):(\d\d)", text)):
        hours, minutes, seconds = map(int, elapsed.groups("0"))
        return 3600 * hours + 60 * minutes + seconds
    return timestamp(reader.config, flag, text)


def timestamp(config: "Config", flag: str, text: str) -> float:
    """Returns the UTC seconds of a flag's time, which is spelt as the config's `start` may be."""
    from reid_pipeline.config.spellings import parse_time

    try:
        return config.timestamp(parse_time(text))
    except ValueError as error:
        raise InputError(f'{flag}: "{text}" {error}') from None
