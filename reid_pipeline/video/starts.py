"""When each of a camera's files starts, judged by all of them together."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import pairwise
from pathlib import Path

from maf_core import InputError
from reid_pipeline.config.clock import NO_PATTERN, CameraClock
from reid_pipeline.config.spellings import WESTERN_OFFSET, zone_of
from reid_pipeline.video.images import images_in
from reid_pipeline.video.names import Name, Stamp, epoch_in, is_next_part, read_by_pattern, read_name
from reid_pipeline.video.segments import NAME_PRECISION_S, Segment

DAY_S = 86400
SAME_PASS_S = 900  # a time this near to one pass through the repeated hour rules out the other
RATE_TOLERANCE = 0.05
REMEDY = (
    "give the camera a time_pattern such as '%d-%m-%Y/%H-%M-%S' "
    f"({NO_PATTERN} to ignore the names), or its start if it has one file or names only times of day"
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Starts:
    segments: list[Segment]  # a file that follows the one before it has no start
    fragments: dict[str, Path]  # parts of a time in the names of files with no start, each with one such file
    on_wall_clock: bool  # the starts are only as right as the site's timezone


def find_starts(segments: Sequence[Segment], clock: CameraClock, zone: tzinfo) -> Starts:
    """Takes segments in order of name, with their containers' times, which a start in a name outranks."""
    for segment in segments:
        if segment.path.is_dir() and not (clock.rate_fps or clock.time_pattern):
            _check_rate(segment)
    if clock.start and len(segments) == 1:
        return Starts(list(segments), {}, not clock.start.tzinfo)
    names = _without_serial_numbers([_read(segment, clock.time_pattern) for segment in segments])
    segments = [replace(segment, start_s=None) if segment.path.is_dir() else segment for segment in segments]
    if clock.start and all(name.of_day and not name.stamp for name in names):
        names = _around(clock.start.astimezone(zone) if clock.start.tzinfo else clock.start, names)
    stamps = _trusted(segments, names)
    times = _agreed(segments, names, stamps, may_shift=bool(clock.start))
    times = _with_zones(segments, stamps, times, zone)
    named = _on_site_clock(segments, times, zone)
    created = _creation_times(segments, names, named)
    dated = []
    for index, segment in enumerate(segments):
        start_s, stamp = named.get(index, created.get(index)), stamps.get(index)
        may_follow = stamp and (not stamp.is_exact or is_next_part(segments[index - 1].path, segment.path))
        follows = may_follow and named.get(index - 1) == start_s
        dated.append(replace(segment, start_s=None if follows else start_s))
    undated = [index for index in range(len(segments)) if index not in named and index not in created]
    if 0 < len(undated) < len(segments):
        log.warning(
            "%s has no start, unlike other files of its camera, and is taken to follow the one before it by name.",
            segments[undated[0]].path,
        )
    fragments = _fragments({segments[index].path: names[index] for index in undated})
    if clock.start:  # it places the camera, but not one file against another
        check_fragments(fragments)
    on_wall_clock = not clock.start.tzinfo if clock.start else any(not time.tzinfo for time in times.values())
    return Starts(dated, fragments, on_wall_clock)


def check_fragments(fragments: dict[str, Path]) -> None:
    """Refuses to run files together whose names tell of different times, too vaguely to place them."""
    if len(fragments) > 1:
        first, second, *_ = fragments.values()
        raise InputError(f"{first} and {second} seem to be of different times, but name no whole start; {REMEDY}")


def _check_rate(segment: Segment) -> None:
    """Refuses images that would be played at another rate than their names show."""
    images = images_in(segment.path)
    first, last = (read_name(image).stamp for image in (images[0], images[-1]))
    if first and last and first.form == last.form and first.bare is None and last.bare is None:
        spans = [
            (last.meanings[way] - own).total_seconds() for way, own in first.meanings.items() if way in last.meanings
        ]
        span_s = min(map(abs, spans), default=0)
        if span_s and abs(span_s - segment.duration_s) > 2 * NAME_PRECISION_S + RATE_TOLERANCE * span_s:
            raise InputError(
                f"{segment.path}: its images' names span {span_s:.0f} s, and not the {segment.duration_s:.1f} s that "
                f"{segment.rate_fps:g} frames/s give; set the camera's rate_fps, which they put at "
                f"{(len(images) - 1) / span_s:.3g}"
            )


def _read(segment: Segment, pattern: str | None) -> Name:
    path = images_in(segment.path)[0] if segment.path.is_dir() else segment.path
    if pattern is None:
        return read_name(path)
    if (name := Name() if pattern == NO_PATTERN else read_by_pattern(path, pattern)) is None:
        raise InputError(f"{path}: does not fit the time_pattern '{pattern}'; change it, or leave the file out")
    return name


def _without_serial_numbers(names: list[Name]) -> list[Name]:
    """0001 and 0002 count files, and so do 123456 and 123457, where 0000 and 0015 are times."""
    stamps = [name.stamp for name in names if name.stamp and name.stamp.bare is not None]
    bare, seconds = [stamp.bare or 0 for stamp in stamps], {stamp.bare or 0 for stamp in stamps if stamp.is_exact}
    has_one_day = len({str(name.day and name.day.meanings) for name in names}) == 1
    are_small = max(bare, default=100) < 100 and any(number % 5 for number in bare)
    if are_small or (has_one_day and any(number + 1 in seconds for number in seconds)):
        return [replace(name, stamp=None) if name.stamp and name.stamp.bare is not None else name for name in names]
    return names


def _around(start: datetime, names: list[Name]) -> list[Name]:
    """Dates times of day. The one nearest to the config's start is the first, and the rest follow within a day."""
    times = [datetime.combine(start.date(), name.of_day or time()) for name in names]
    first = min(
        times, key=lambda own: abs(((own - start.replace(tzinfo=None)).seconds + DAY_S / 2) % DAY_S - DAY_S / 2)
    )
    return [Name(Stamp("of day", {"": own + timedelta(days=own < first)})) for own in times]


def _trusted(segments: Sequence[Segment], names: list[Name]) -> dict[int, Stamp]:
    """One folder's time may be that of the export, and ten digits that all files share are a serial number."""
    stamps = {index: name.stamp for index, name in enumerate(names) if name.stamp}
    is_one = len({time for stamp in stamps.values() for time in list(stamp.meanings.values())[:1]}) == 1
    return {
        index: stamp
        for index, stamp in stamps.items()
        if not (is_one and stamp.in_folder and (segments[index].start_s or len(set(stamp.meanings.values())) != 1))
        and not (is_one and stamp.form == "epoch" and len(stamps) > 1)
    }


def _agreed(
    segments: Sequence[Segment], names: list[Name], stamps: dict[int, Stamp], *, may_shift: bool
) -> dict[int, datetime]:
    """Reads all names of one form in the one way that suits them all."""
    forms = defaultdict(list)
    for index, stamp in stamps.items():
        if not stamp.meanings:
            raise InputError(f"{segments[index].path}: only a part of the time in its name is understood; {REMEDY}")
        forms[stamp.form].append(index)
    times: dict[int, datetime] = {}
    for indices in forms.values():
        ways = [way for way in stamps[indices[0]].meanings if all(way in stamps[i].meanings for i in indices)]
        if not ways:
            raise InputError(f"{segments[indices[0]].path}: the camera's names differ in their dates' order; {REMEDY}")
        readings = list(dict.fromkeys(tuple(stamps[index].meanings[way] for index in indices) for way in ways))
        readings = _likeliest(readings, [segments[index] for index in indices], [names[index] for index in indices])
        gaps = {tuple(own - reading[0] for own in reading) for reading in readings}
        if len(readings) > 1 and not (may_shift and len(gaps) == len(forms) == 1):
            at = next(at for at, options in enumerate(zip(*readings, strict=True)) if len(set(options)) > 1)
            options = " or ".join(dict.fromkeys(f"{reading[at]:%d %B %Y %H:%M:%S}" for reading in readings))
            raise InputError(f"{segments[indices[at]].path}: its start could be {options}; {REMEDY}")
        times |= zip(indices, readings[0], strict=True)
    return times


def _likeliest(
    readings: list[tuple[datetime, ...]], segments: list[Segment], names: list[Name]
) -> list[tuple[datetime, ...]]:
    """Keeps the readings that other evidence bears out. Where it bears out none, it says nothing."""

    def fits_folders(reading: tuple[datetime, ...]) -> bool:
        return all(own.date() in name.hints for own, name in zip(reading, names, strict=True))

    def fits_containers(reading: tuple[datetime, ...]) -> bool:
        pairs = zip(reading, segments, strict=True)
        return any(s.start_s and abs(own.replace(tzinfo=UTC).timestamp() - s.start_s) < DAY_S for own, s in pairs)

    def takes_no_day_for_a_year(reading: tuple[datetime, ...]) -> bool:
        return max(reading) - min(reading) < timedelta(days=360)

    for test in fits_folders, fits_containers, takes_no_day_for_a_year:
        readings = list(filter(test, readings)) or readings
    return readings


def _with_zones(
    segments: Sequence[Segment], stamps: dict[int, Stamp], times: dict[int, datetime], site: tzinfo
) -> dict[int, datetime]:
    minuses = {stamp.minus for stamp in stamps.values() if stamp.minus}
    are_offsets = len(minuses) <= 2 and all(map(WESTERN_OFFSET.fullmatch, minuses))  # summer's and winter's
    zoned = dict(times)
    for index, stamp in stamps.items():
        if written := stamp.zone or (are_offsets and stamp.minus):
            passes = [times[index].replace(tzinfo=site, fold=fold) for fold in (0, 1)]
            try:
                own = next((own for own in passes if own.tzname() == written), None)
                zoned[index] = own or times[index].replace(tzinfo=zone_of(written))
            except ValueError as error:
                raise InputError(f"{segments[index].path}: {error}; set timezone to the recorder's") from None
    return zoned


def _on_site_clock(segments: Sequence[Segment], times: dict[int, datetime], zone: tzinfo) -> dict[int, float]:
    """Returns UTC seconds. In the hour that repeats, a file's other times tell which pass, or else its neighbours."""
    known, doubtful = {}, {}
    for index, own in times.items():
        segment = segments[index]
        early_s, late_s = ((own if own.tzinfo else own.replace(tzinfo=zone, fold=fold)).timestamp() for fold in (0, 1))
        if early_s > late_s:
            raise InputError(
                f"{segment.path}: the clocks of {zone} skipped {own:%H:%M} that day; "
                "set timezone to the recorder's, such as UTC or Etc/GMT-1 for one hour east all year"
            )
        if early_s == late_s:
            known[index] = early_s
            continue
        epoch = epoch_in(segment.path.stem)
        others = [segment.start_s or 0, segment.path.stat().st_mtime - segment.duration_s]
        others += [epoch.meanings[""].timestamp()] if epoch else []
        fitting = [
            start_s for other_s in others for start_s in (early_s, late_s) if abs(start_s - other_s) < SAME_PASS_S
        ]
        if fitting:
            known[index] = fitting[0]
        else:
            doubtful[index] = early_s, late_s
    while doubtful:
        index, known_s = _adjoining(segments, known, doubtful)
        known[index] = known_s
        del doubtful[index]
    return known


def _adjoining(
    segments: Sequence[Segment], known: dict[int, float], doubtful: dict[int, tuple[float, float]]
) -> tuple[int, float]:
    """Finds a doubtful file that begins where a known one ends, or ends where one begins, and overlaps none."""
    first_s = min(early_s for early_s, _ in doubtful.values())
    near = [(s, s + segments[i].duration_s) for i, s in known.items() if abs(s - first_s) < DAY_S]
    slack_s = 3 * NAME_PRECISION_S
    fits = []
    for index, passes in doubtful.items():
        for start_s in passes:
            end_s = start_s + segments[index].duration_s
            if not any(min(end_s, to_s) - max(start_s, from_s) > slack_s for from_s, to_s in near):
                fits += [(min(abs(start_s - to_s), abs(end_s - from_s)), start_s, index) for from_s, to_s in near]
    if not fits or min(fits)[0] > slack_s:
        raise InputError(
            f"{segments[next(iter(doubtful))].path}: its time came twice that night, as the clocks went back; "
            "add its offset from UTC to its name, as in 02-30-00+0100"
        )
    _, start_s, index = min(fits)
    return index, start_s


def _creation_times(segments: Sequence[Segment], names: list[Name], named: dict[int, float]) -> dict[int, float]:
    """Returns the containers' times, but for those that are plainly of the export and not of the recording."""
    created = {}
    has_many_days = len({str(name.day.meanings) for name in names if name.day}) > 1
    for index, (segment, name) in enumerate(zip(segments, names, strict=True)):
        if index not in named and segment.start_s is not None:
            made = datetime.fromtimestamp(segment.start_s, UTC).date()
            days = name.day.meanings.values() if name.day and (has_many_days or not name.is_day_in_folder) else [made]
            if any(abs(made - day).days <= 1 for day in days):
                created[index] = segment.start_s
    for earlier, later in pairwise(sorted(created, key=created.__getitem__)):
        if created[later] - created[earlier] < min(segments[earlier].duration_s, segments[later].duration_s) / 2:
            log.warning(
                "%s and %s were created almost at once, so that is not when they start. The files go in order of name.",
                segments[earlier].path,
                segments[later].path.name,
            )
            return {}
    return created


def _fragments(names: dict[Path, Name]) -> dict[str, Path]:
    numbers = sorted({name.number for name in names.values() if name.number is not None})
    are_serial = numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    counts = sorted({int(name.unread) for name in names.values() if name.unread.isdigit()})
    are_counted = len(counts) > 1 and counts[-1] - counts[0] == len(counts) - 1  # as in clip_0100, clip_0101
    fragments: dict[str, Path] = {}
    for path, name in names.items():
        if name.day or name.unread:
            day = name.day and min(name.day.meanings.values())
            unread = counts[0] if are_counted and name.unread.isdigit() else name.unread
            fragments.setdefault(f"{day} {None if are_serial else name.number} {unread}", path)
    return fragments
