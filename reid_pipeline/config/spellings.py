"""How people and recorders write a date, a time of day and a zone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from dateutil.parser import parserinfo

WRITE_IT = "write it as 2026-03-01 08:00:00"
WORDS = parserinfo()
MONTH = "|".join(name for names in WORDS.MONTHS for name in reversed(names))
WEEKDAY = "|".join(name for names in WORDS.WEEKDAYS for name in reversed(names))
YEAR = r"19[7-9]\d|20\d\d"
_NAMED = rf"(?<![a-z])(?P<b>{MONTH})(?![a-z])"
_NTH = r"(?:st|nd|rd|th)?"
_APART = r"[-_., /]{0,2}"
_CAMERA = r"(?:[^\W\d][^/]*/)?"  # a folder among those of a date


def _form(pattern: str, *orders: str) -> tuple[re.Pattern[str], tuple[str, ...]]:
    return re.compile(pattern, re.IGNORECASE), orders


# Each pattern has three fields, a, b and c, with the orders that they may stand in. The likelier come first.
DATES = (
    _form(
        rf"(?<!\d)(?!\d{{6}}[^\d/])(?P<a>{YEAR})(?:\D|\. )?(?P<b>\d\d)(?:\D|\. )?(?P<c>\d\d)(?:[日일]|D(?=\d))?", "ymd"
    ),
    _form(rf"(?<!\d)(?P<a>{YEAR})(?:[-_.年]|[.년] )(?P<b>\d\d?)(?:[-_.月]|[.월] )(?P<c>\d\d?)(?!\d)[日일]?", "ymd"),
    _form(rf"(?<!\d)(?P<a>{YEAR}){_APART}{_NAMED}{_APART}(?P<c>\d\d?)(?!\d)", "ymd"),
    _form(rf"(?<!\d)(?P<a>\d\d?){_NTH}(?: of)?{_APART}{_NAMED}{_APART}(?P<c>{YEAR})", "dmy"),
    _form(rf"(?<![a-z])(?P<a>{MONTH}){_APART}(?P<b>\d\d?){_NTH}{_APART}(?P<c>{YEAR})", "mdy"),
    _form(rf"(?<!\d)(?P<a>\d\d?)([-_. /])(?P<b>\d\d?)\2(?P<c>{YEAR})", "dmy", "mdy"),
    _form(rf"(?<!\d)(?P<a>\d\d)(?P<b>\d\d)(?P<c>{YEAR})", "dmy", "mdy"),
    _form(r"(?<=\d)(?P<a>20[0-3]\d)(?P<b>\d\d)(?P<c>\d\d)(?=\D?\d{6}(?!\d))", "ymd"),  # after a channel's number
    _form(rf"(?<![^/])(?P<a>{YEAR})/{_CAMERA}(?P<b>\d\d?)/{_CAMERA}(?P<c>\d\d?)(?=/)", "ymd"),
    _form(rf"(?<![^/])(?P<a>{YEAR})[-_.]?(?P<b>\d\d)/{_CAMERA}(?P<c>\d\d)(?=/)", "ymd"),
)
SHORT_DATES = (
    _form(rf"(?<!\d)(?P<a>\d\d?){_APART}{_NAMED}{_APART}(?P<c>\d\d)(?!\d)", "dmy", "ymd"),
    _form(r"(?<!\d)(?P<a>\d\d?)([-_./])(?P<b>\d\d?)\2(?P<c>\d\d?)(?!\d)", "ymd", "dmy", "mdy"),
    _form(r"(?<!\d)(?P<a>\d\d)(?P<b>\d\d)(?P<c>\d\d)(?=\D|\d{6}(?!\d))", "ymd", "dmy", "mdy"),
)

AFTERNOON = "下午|午後|오후"
HALF = r"(?i:[ap]\.?\s?m(?![a-z])\.?)"
EARLY_HALF = rf"(?P<early>(?<![A-Za-z])[AP]M|上午|午前|오전|{AFTERNOON})[\s_/-]?"
# Hours from UTC. Those with None stand for several zones.
ZONE_NAMES: dict[str, float | None] = dict.fromkeys(["CST", "IST", "BST", "AST"])
ZONE_NAMES |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8}
ZONE_NAMES |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SAST": 2, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9}
ZONE_NAMES |= {"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "HST": -10}
ZONE_NAMES |= {"WET": 0, "WAT": 1, "PKT": 5, "WIB": 7, "ICT": 7, "PHT": 8, "BRT": -3, "ADT": -3, "NST": -3.5}
_OFFSET = r"\d\d?(?:[-:._]?[0-5][05])?(?!\d)"
ZONE = (
    rf"(?:[\s_(-]{{0,2}}(?P<zone>(?i:UTC|GMT)(?:\s?[+-]{_OFFSET}|(?![A-Za-z]))|\+{_OFFSET}"
    rf"|(?:(?<=\d)[Zz]|(?<=\s)Z|{'|'.join(ZONE_NAMES)})(?![A-Za-z]))\)?"
    # After a minus sign, a third pair of digits makes it the end of a range.
    r"|[\s_]?(?P<minus>-\d\d(?:(?P<within>[-:._]?)\d\d(?!(?P=within)\d))?(?![\dA-Za-z]|[-:.]\d\d(?!\d)[-:.]\d)))?"
)
_TAIL = rf"(?:[\s_-]?(?P<half>{HALF}))?{ZONE}"
_FRACTION = rf"(?:(?:[.,]|[-_](?=\d+\s?(?:Z|UTC|\+|{HALF})))(?P<f>\d{{1,9}}))?"
CLOCKS = tuple(
    re.compile(f"(?:{EARLY_HALF})?{pattern}{_TAIL}")
    for pattern in (
        r"(?P<H>\d\d?)(?P<by>[-_.: ꞉：])(?P<M>\d\d)(?P=by)(?P<S>\d\d)(?!\d)"  # noqa: RUF001
        rf"(?:(?P=by)(?=[1-9]\d\d(?![\dA-Za-z]))(?P<ms>\d+))?{_FRACTION}",
        rf"(?P<H>\d\d?)[hH时時시][-_ ]?(?P<M>\d\d)(?:min|[mM分분])[-_ ]?(?P<S>\d\d)(?!\d)[sS秒초]?{_FRACTION}",
        rf"(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)(?P<ms>\d{{1,6}})?(?!\d){_FRACTION}",
        r"(?P<H>\d\d?)(?P<by>[-_.:hH时時])(?P<M>\d\d)(?!\d)(?:min|[mM分](?![A-Za-z]))?",
        rf"(?P<H>\d\d)(?P<M>\d\d)(?=Z|UTC|{HALF}|[^\dA-Za-z]|$)",
        rf"(?P<H>\d\d?)(?=\s?{HALF})",
        r"(?P<H>\d\d)(?:\D(?=\d\d\D))?(?P<M>\d\d)[^\d+](?P<S>\d\d)(?![\dA-Y])",
    )
)
TO_THE_SECOND, TO_THE_MINUTE, MIXED_SIGNS = CLOCKS[:3], CLOCKS[3:6], CLOCKS[6]
WESTERN_OFFSET = re.compile(r"-(?:(?:0\d|1[0-2])\D?00|0[239]\D?30)")


@dataclass(frozen=True)
class Day:
    """A date in a text, with what it means in each order that gives a real one."""

    start: int
    end: int
    form: int
    meanings: dict[str, date]


def days_in(text: str, *, short: bool = False) -> Iterator[Day]:
    """Yields the dates with a year of four digits, or with `short` of two. They may overlap."""
    for form, (pattern, orders) in enumerate(SHORT_DATES if short else DATES):
        at = 0
        while match := pattern.search(text, at):
            at, meanings = match.start() + 1, {}
            for order in orders:
                year, month, day = (match["abc"[order.index(field)]] for field in "ymd")
                with suppress(ValueError):
                    if len(year) > 1:
                        meanings[order] = date(int(year) + 2000 * short, WORDS.month(month) or int(month), int(day))
            if meanings:
                yield Day(*match.span(), form + short * len(DATES), meanings)


def time_of(clock: re.Match[str]) -> time | None:
    """Returns the time of day that one of CLOCKS matched, without its zone, or None if there is no such time."""
    fields = clock.groupdict()
    hour, minute, second = (int(fields.get(name) or 0) for name in "HMS")
    if half := fields["half"] or fields["early"]:
        if half[0] in "pP" or half in AFTERNOON:
            hour += 12 * (hour < 12)
        elif hour > 12:
            return None
        else:
            hour %= 12
    fraction = fields.get("ms") or fields.get("f") or ""
    is_real = hour < 24 and minute < 60 and second < 60
    return time(hour, minute, second, int(fraction[:6].ljust(6, "0"))) if is_real else None


def zone_of(text: str) -> tzinfo:
    """Returns the zone that `Z`, `+0100`, `GMT-5` or `CEST` stands for."""
    if text in ZONE_NAMES:
        if (hours := ZONE_NAMES[text]) is None:
            raise ValueError(f"{text} stands for several zones")
        return timezone(timedelta(hours=hours))
    if not (offset := re.search(r"([+-])(\d\d?)\D?(\d\d)?$", text)):
        return UTC
    if int(offset[2]) > 14:
        raise ValueError(f"{text} is no offset from UTC")
    return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))


def parse_time(text: str) -> datetime:
    """Reads a date, with or without a time and a zone, as somebody typed it. All of it must mean one moment."""
    text = " ".join(text.split())
    if epoch := re.fullmatch(r"(1\d{9})(?:\.(\d+)|(\d{3}))?", text):
        return datetime.fromtimestamp(float(f"{epoch[1]}.{epoch[2] or epoch[3] or 0}"), UTC)
    # fromisoformat takes any sign for the T, and "08.30" for a fraction of a second after 8.
    if re.fullmatch(r"[\dW-]{8,10}([T ]\d\d(:?\d\d(:?\d\d([.,]\d+)?)?)?(Z|[+-][\d:]+)?)?", text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    text = re.sub(rf"(?i)^({WEEKDAY})\b[., ]*", "", text)
    text = re.sub(rf"(?i)^((?:{MONTH}) \d\d?) (\d\d?:.+) ({YEAR})$", r"\1 \3 \2", text)  # as `date` prints it
    text = re.sub(rf"^({YEAR})/(\d\d?)/", r"\1-\2-", text)
    for day in [*days_in(text), *days_in(f"{text} ", short=True)]:
        before, after = text[: day.start], text[day.end :]
        rest = re.sub(r"^(?:[T\s,_@-]|at )+|(?:[\s,]| on)+$", "", before + after)
        if not (before and after) and (times := _typed(rest, day)):
            if len(times) > 1:
                raise ValueError(f"could be {' or '.join(f'{t.day} {t:%B %Y}' for t in times)}; {WRITE_IT}")
            return times[0]
    raise ValueError(f"is not a date and time; {WRITE_IT}")


def _typed(text: str, day: Day) -> list[datetime]:
    clock = next(filter(None, (pattern.fullmatch(text or "00:00") for pattern in CLOCKS)), None)
    if clock is None or (of_day := time_of(clock)) is None:
        return []
    if zone := clock["zone"] or clock["minus"]:
        try:
            of_day = of_day.replace(tzinfo=zone_of(zone))
        except ValueError as error:
            raise ValueError(f"is unclear, since {error}; give an offset such as +01:00, or no zone") from None
    return sorted({datetime.combine(meaning, of_day) for meaning in day.meanings.values()})
