"""What one file's path may say about when it starts."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time
from pathlib import Path

from reid_pipeline.config.clock import CODES
from reid_pipeline.config.spellings import (
    CLOCKS,
    DATES,
    HALF,
    MIXED_SIGNS,
    TO_THE_MINUTE,
    TO_THE_SECOND,
    Day,
    days_in,
    time_of,
)

DEPTH = 7  # a folder for each of year, month, day, hour, minute and second, and the name
EPOCH = re.compile(r"(?<!\d)(1[4-9]\d{8})(?:\.(\d+)|((?:\d{3}){1,3}))?(?!\d)")  # from 2014 to 2033
# Between a date and its time. Digits that hang on a word are that word's number.
BETWEEN = re.compile(r"[^\d/]{0,12}?(?<![A-SU-Za-z])(?=\d|[AP]M[\s_-]?\d|[上下午오])|[AP]M(?=\d)|[thH](?=\d)")
UTC_PREFIX = re.compile(r"(?<![A-Za-z])(GMT|UTC|PXL)[_ -]?$")  # Zoom's recordings, and a Pixel phone's
FRIGATE = re.compile(r"(^|/)\d{4}-\d\d-\d\d/\d\d/[^/]+/\d\d\.\d\d$")  # always in UTC
FIELD_FOLDER = re.compile(r"[-_ T]?(\d\d)(?:[-_.:]?(\d\d))?(?:[hHmM时時]|hour|min)?")
FIELDS_IN_NAME = re.compile(r"(?:^|(?<=[^\d][-_ ]))(\d\d)(?:[-_.:mM]?(\d\d))?(?:[sS]\d*|[mM])?(?![A-Za-z]|[-_.:]?\d)")
ANOTHER_PAIR = re.compile(r"[-_.:]\d\d(?!\d)")
THIRD_PAIR = re.compile(r"[-_.:]\d\d(?![-_.:]?\d)")  # after hours and minutes, where no range begins
LOOSE_DIGITS = re.compile(
    r"(?<![\dA-Za-z])(?:(?!000)\d{6}|(?!00)[0-2]\d[0-5]\d(?![A-Za-z])|\d\d?(?:[-_.:/]\d\d)+)(?!\d)"
)
CAMCORDER_NUMBER = re.compile(r"(?<![A-Za-z])(?:IMG|MVI|MOV|DJI|DSC)_\d{4}(?!\d)")
PART = re.compile(r"(.*(?:(?:part|seg|segment|chunk)[-_ ]?|[-_](?=0\d\d)))(\d+)", re.IGNORECASE)
LATER_OFFSET = re.compile(r"(?:\+|%2B)[01]\d[-:._]?[034][05](?!\d)|(?<![A-Za-z])(?:UTC|GMT)[+-]\d")
LATER_UTC = re.compile(r"(?<![A-Za-z])(?:UTC|GMT)(?![A-Za-z])")
LATER_HALF = re.compile(rf"\d\s?{HALF}|[-_ ][AP]M$")
LONE_TIME = re.compile(r"(?<!\d)(?<!\d\.)\d\d?([-.:])\d\d\1\d\d(?!\.?\d)|\d\d?h\d\dm\d\d")


@dataclass(frozen=True)
class Stamp:
    """The start that a path spells out, in each of the ways in which it can be read."""

    form: str  # paths of one form are all read in the same way
    meanings: dict[str, datetime]  # by way of reading; they have a zone only if they are no time on a wall clock
    zone: str | None = None  # as written
    minus: str | None = None  # "-0500" after the time, which is an offset or a serial number
    bare: int | None = None  # the digits of a time that could as well be a serial number
    is_exact: bool = True  # otherwise files that share it follow each other
    in_folder: bool = False


@dataclass(frozen=True)
class Name:
    """A path's stamp, and what else in it tells of the time."""

    stamp: Stamp | None = None
    day: Day | None = None
    is_day_in_folder: bool = False
    of_day: time | None = None  # a time with no date
    number: int | None = None  # after a date: an hour, or a serial number
    unread: str = ""  # looks like part of a time
    hints: list[date] = field(default_factory=list)  # other dates in the path, which are beyond doubt


def text_of(path: Path) -> str:
    return "/".join([*path.parts[-DEPTH:-1], path.stem])


def read_name(path: Path) -> Name:
    """The name outranks its folders, and a year of four digits one of two."""
    text, stem = text_of(path), path.stem
    days = _apart(list(days_in(text))) or _short_folders(text)
    day, stem_at = days[-1] if days else None, len(text) - len(stem)
    day = next((own for own in days if own.start >= stem_at), day)
    stamp = _together(stem) or epoch_in(stem) or _short(stem, day) or (_spread(text, day) if day else None)
    lone = LONE_TIME.search(_without(text, day)[stem_at:])
    if not stamp and not lone:
        stamp = _in_folders(text)
    hints = [own.meanings["ymd"] for own in days if list(own.meanings) == ["ymd"]]
    if not stamp and day and day.form >= len(DATES) and not lone:
        day = None  # with no time after it, it may be any number
    if day is None:
        clock = lone and next(filter(None, (pattern.match(stem, lone.start()) for pattern in TO_THE_SECOND)), None)
        return Name(stamp, of_day=time_of(clock) if clock else None, unread=lone[0] if lone else "")
    rest = _without(text, day)[min(day.end, stem_at) :]
    number = re.match(r"[-_ T/]?(\d\d)(?!\d)", text[day.end :])
    unread = LOOSE_DIGITS.findall(CAMCORDER_NUMBER.sub("", rest))
    return Name(stamp, day, day.end <= stem_at, None, int(number[1]) if number else None, " ".join(unread), hints)


def read_by_pattern(path: Path, pattern: str) -> Name | None:
    """Reads the last place in the path that fits a `time_pattern`. Of a code that is repeated, the first counts."""
    parts = re.split(r"(%.|\*)", pattern.replace("\\", "/"))
    codes = [part for part in parts if part in CODES]
    pieces = [f"({CODES[part]})" if part in CODES else "[^/]*?" if part == "*" else re.escape(part) for part in parts]
    edge = r"(?:(?<!\d)|(?!\d))"  # never within a number
    regex, text = re.compile(edge + "".join(pieces).replace(r"\ ", r"\s") + edge, re.IGNORECASE), path.as_posix()
    starts = [0, *(slash.end() for slash in re.finditer("/", text))]
    for match in filter(None, (regex.search(text, at) for at in reversed(starts))):
        values = dict(reversed(list(zip(codes, match.groups(), strict=True))))
        with suppress(ValueError):
            if "%s" in values:
                start = datetime.fromtimestamp(float(f"{values['%s']}.{values.get('%f', 0)}"), UTC)
            else:
                start = datetime.strptime(" ".join(values.values()), " ".join(values))
            if not values.keys() & {"%Y", "%y", "%s"}:
                return Name(of_day=start.time(), unread=match[0])
            is_exact = bool(values.keys() & {"%S", "%s"}) and match.end() > len(text) - len(path.name)
            return Name(Stamp("pattern", {"": start}, is_exact=is_exact))
    return None


def epoch_in(text: str) -> Stamp | None:
    if match := EPOCH.search(text):
        return Stamp("epoch", {"": datetime.fromtimestamp(float(f"{match[1]}.{match[2] or match[3] or 0}"), UTC)})
    return None


def is_next_part(earlier: Path, later: Path) -> bool:
    """Says whether two names differ only in counting the parts of one recording."""
    first, second = (PART.fullmatch(str(path.with_suffix(""))) for path in (earlier, later))
    return bool(first and second and first[1] == second[1] and int(first[2]) + 1 == int(second[2]))


def _apart(days: list[Day]) -> list[Day]:
    """Of dates that share digits, the one that begins first."""
    kept: list[Day] = []
    for day in sorted(days, key=lambda day: day.start):
        if not kept or day.start >= kept[-1].end:
            kept.append(day)
    return kept


def _short_folders(text: str) -> list[Day]:
    """Finds folders that are a date with a year of two digits, and nothing else."""
    days = [day for day in days_in(text, short=True) if text[day.start - 1] == "/" == text[day.end : day.end + 1]]
    return [day for day in days if day.end - day.start > 5 and "/" not in text[day.start : day.end]]


def _without(text: str, day: Day | None) -> str:
    return text[: day.start] + "#" * (day.end - day.start) + text[day.end :] if day else text


def _clock_at(text: str, at: int, patterns: tuple[re.Pattern[str], ...]) -> re.Match[str] | None:
    return next((clock for pattern in patterns if (clock := pattern.match(text, at)) and time_of(clock)), None)


def _clock_after(text: str, day: Day, patterns: tuple[re.Pattern[str], ...]) -> re.Match[str] | None:
    between = BETWEEN.match(text, day.end)
    return _clock_at(text, between.end(), patterns) if between else None


def _together(text: str, *, short: bool = False) -> Stamp | None:
    """Reads a date that is directly followed by its time, to the second."""
    for day in days_in(text, short=short):
        clock = _clock_after(text, day, TO_THE_SECOND)
        if clock and not (clock.start() > day.end and EPOCH.match(text, clock.start())):
            is_set_off = text[day.end : clock.start()] != clock.groupdict().get("by")
            has_word = re.search(r"[A-Za-z]{2}\W?_?$", text[day.end : clock.start()].replace("at", ""))
            return _stamp(text, day, [clock] if is_set_off and not has_word else _or_later(text, clock))
    return None


def _or_later(text: str, clock: re.Match[str]) -> list[re.Match[str]]:
    """In 02_14_30_00 the first number may be a channel, or the last a serial number. In ch02_14_30_00 it is clear."""
    if "by" not in clock.re.groupindex or re.match(r"(\D\d\d){3}(?!\d)", text[clock.end("S") :]):  # as in a range
        return [clock]
    later = [own for field in "MS" if (own := _clock_at(text, clock.start(field), TO_THE_SECOND[:1]))]
    return later if later and re.search(r"[A-Za-z]{2}$", text[: clock.start()]) else [clock, *later]


def _short(stem: str, day: Day | None) -> Stamp | None:
    """Reads a year of two digits. Under a dated folder, 10.11.12-10.12.00 is rather a range of times."""
    stamp = _together(stem, short=True)
    if stamp is None or day is None:
        return stamp
    agrees = any(meaning.date() in day.meanings.values() for meaning in stamp.meanings.values())
    return stamp if agrees or len(_clocks_in(stem)) < 2 else None


def _clocks_in(text: str, at: int = 0) -> list[re.Match[str]]:
    """Finds the times to the second. Six bare digits count only if there are no others."""
    for pattern in TO_THE_SECOND:
        clocks = [
            clock
            for clock in pattern.finditer(text, at)
            if time_of(clock)
            and not re.search(r"\d\.?$", text[: clock.start()])  # as in an IP address
            and not (clock[0].isdigit() and re.search(r"[A-SU-Za-z]$", text[: clock.start()]))  # as in GX010123
            and len(clock.groupdict().get("ms") or "") in (0, 3)
        ]
        if clocks:
            return clocks
    return []


def _spread(text: str, day: Day) -> Stamp | None:
    """Reads a time that stands apart from its date, is spread over folders, or has no seconds."""
    stem_at, blanked = text.rfind("/") + 1, _without(text, day)
    if day.end < stem_at and _clock_after(text, day, TO_THE_SECOND):
        return None
    at = stem_at - 3 * text.endswith(("AM/", "PM/"), 0, stem_at)
    clocks = [
        clock
        for clock in _clocks_in(blanked, at)
        if not (clock[0].isdigit() and (clock.start() < day.start or f"/{clock[0]}/" in text))  # an event's number
    ]
    if clocks:
        is_range = len(clocks) == 2 and re.fullmatch(r"[-_~ ]*(to)?[-_ ]*", text[clocks[0].end() : clocks[1].start()])
        stamp = _stamp(text, day, _or_later(blanked, clocks[0]) if is_range or len(clocks) == 1 else clocks)
        return replace(stamp, bare=int(clocks[0][0])) if clocks[0][0].isdigit() else stamp
    if day.end < stem_at and (over_folders := _over_folders(text, day)):
        return over_folders
    mixed = _clock_after(text, day, (MIXED_SIGNS,)) if day.end >= stem_at else None
    if mixed and not ANOTHER_PAIR.match(text, mixed.end("S")):  # 14.30-14.45 is a range
        return _stamp(text, day, [mixed])
    clock = _clock_after(text, day, TO_THE_MINUTE) if day.end >= stem_at else _clock_at(text, stem_at, TO_THE_MINUTE)
    if clock is None or THIRD_PAIR.match(text, clock.end(clock.re.groupindex.get("M", "H"))):
        return None
    return replace(_stamp(text, day, [clock]), is_exact=False, bare=int(clock[0]) if clock[0].isdigit() else None)


def _over_folders(text: str, day: Day) -> Stamp | None:
    """Reads an hour's folder, and what follows it. Other folders name a camera."""
    *folders, stem = text[day.end :].split("/")
    matches = [match for folder in folders if (match := FIELD_FOLDER.fullmatch(folder))]
    if not (last := FIELDS_IN_NAME.search(stem)):
        return None
    has_prefix = last.start() > 0
    if (has_prefix and not last[2]) or not (matches or (has_prefix and re.search("[-.:]", last[0]))):
        return None
    above, own = ([int(n) for match in some for n in match.groups() if n] for some in (matches, [last]))
    ways = {"all": above + own}
    if len(own) == 2 == len(above) == len(matches):  # either folder may be a channel's
        ways = {f"hour {place}": [hour, *own] for place, hour in enumerate(above)}
    if len(own) == 2 and above == own[:1]:
        ways["repeated"] = own  # 14/14.30 may be half past two
    times = {}
    for way, fields in ways.items():
        if 2 <= len(fields) <= 3 and fields[0] < 24 and max(fields) < 60:
            times[way] = time(fields[0], fields[1], sum(fields[2:]))
    if not times:
        return None
    meanings = {
        f"{order} {way}": datetime.combine(d, t) for order, d in day.meanings.items() for way, t in times.items()
    }
    bare = int(last[0]) if has_prefix and last[0].isdigit() else None
    return Stamp(f"{day.form} folders", meanings, "Z" if FRIGATE.search(text) else None, bare=bare)


def _in_folders(text: str) -> Stamp | None:
    """Reads a whole start from the folders, for a name that has none."""
    *folders, stem = text.split("/")
    if folders and stem.startswith(f"{folders[-1]}-"):
        return None  # an event's number
    if len(fields := folders[-6:]) == 6 and re.fullmatch(r"(\d\d)?\d\d(/\d\d){5}", "/".join(fields)):
        folders[-1] = "20"[: 4 - len(fields[0])] + "".join(fields)  # folders run from the year down
    texts = [*reversed(folders[-2:]), " ".join(folders[-2:]), " ".join(folders[-4:])]
    if folders and LONE_TIME.fullmatch(folders[-1]):
        texts.append(" ".join(folder for folder in folders if folder[:1].isdigit()))  # without the camera's
    stamp = next(filter(None, map(_together, texts)), None)
    if not stamp and folders and EPOCH.fullmatch(folders[-1]):
        stamp = epoch_in(folders[-1])
    return stamp and replace(stamp, is_exact=False, in_folder=True)


def _stamp(text: str, day: Day, clocks: list[re.Match[str]]) -> Stamp:
    first, rest = clocks[0], text[clocks[0].end() :]
    meanings = {
        f"{order} {place}": datetime.combine(meaning, time_of(clock) or time())
        for order, meaning in day.meanings.items()
        for place, clock in enumerate(clocks)
    }
    lacks_half = int(first["H"]) <= 12 and not first["half"] and not first["early"] and LATER_HALF.search(rest)
    if re.match(r"\+\d", rest) or lacks_half or (not first["zone"] and LATER_OFFSET.search(rest)):
        meanings = {}  # the rest of the name changes the time in a way that is not understood
    zone = first["zone"] or ("Z" if UTC_PREFIX.search(text[: day.start]) or LATER_UTC.search(rest) else None)
    minus = first["minus"]
    if minus and (len(minus) < 5 or first.re not in TO_THE_SECOND):
        # -05 is mostly a serial number, and 0800-0900 a range. Only ISO 8601 means an offset by them.
        is_iso = text[first.start() - 1] == "T" and (first.re in TO_THE_SECOND or ":" in minus)
        minus = minus.ljust(5, "0") if is_iso else None
    return Stamp(f"{day.form} {CLOCKS.index(first.re)}", meanings, zone, minus)
