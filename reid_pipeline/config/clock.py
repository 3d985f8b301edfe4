"""The keys that say when a camera's frames were taken."""

import re
from typing import Annotated

from pydantic import Field, field_validator

from maf_core.settings import Section
from reid_pipeline.config.values import Text, Time

NO_PATTERN = "none"  # the names say nothing of the time
# What each of strptime's codes matches in a name, and %s, for seconds since 1970.
CODES = dict.fromkeys(["%m", "%d", "%H", "%I", "%M", "%S"], r"\d\d?")
CODES |= {"%Y": r"\d{4}", "%y": r"\d\d", "%j": r"\d{3}", "%b": "[a-z]{3}", "%B": "[a-z]{3,9}", "%f": r"\d{1,6}"}
CODES |= {"%p": "[ap]m", "%z": r"Z|[+-]\d\d:?\d\d", "%s": r"\d{9,10}"}


class CameraClock(Section):
    start: Time | None = None  # of the recording; it outranks the file's name and container
    time_pattern: Text | None = None  # where the files' paths hold their starts, in strptime's codes
    rate_fps: Annotated[float, Field(ge=0.1, le=1000)] | None = None  # of a recording; it outranks its timestamps
    offset_s: Annotated[float, Field(ge=-86400, le=86400)] = 0  # added to the camera's times

    @field_validator("time_pattern")
    @classmethod
    def _gives_a_time(cls, pattern: str | None) -> str | None:
        if pattern is None or pattern.lower() == NO_PATTERN:
            return pattern and NO_PATTERN
        codes = set(re.findall("%.?", pattern))
        if unknown := sorted(codes - CODES.keys()):
            raise ValueError(f"has the unknown code {unknown[0]}; use {' '.join(CODES)}, and * for any other text")
        parts = [codes & set(either.split()) for either in ("%Y %y", "%m %b %B %j", "%d %j")]
        if not ("%s" in codes or all(parts) or (codes & {"%H", "%I"} and not any(parts))):
            raise ValueError("should hold a year, a month and a day, as in '%d-%m-%Y/%H-%M-%S'")
        if ("%I" in codes) != ("%p" in codes):
            raise ValueError("should have %I and %p together for a 12-hour clock, or else %H")
        return pattern
