"""Telling apart the cameras whose recordings lie in one folder."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC
from itertools import pairwise
from pathlib import Path

from maf_core import InputError
from reid_pipeline.config.spellings import HALF, MONTH, WEEKDAY, ZONE_NAMES, days_in
from reid_pipeline.video.names import EPOCH, LONE_TIME, is_next_part, read_name
from reid_pipeline.video.segments import find_files, probe

ANY = "\0"  # stands for what varies among one camera's files; no name holds it
CAMERA_NUMBER = re.compile(r"(?:(?i:cam|camera|channel|view)|(?<![A-Za-z])(?i:ch|c|d|ipc))[-_ ]?\d{1,3}(?!\d)")
TIME_WORD = re.compile(
    rf"(?<![A-Za-z])(?:(?i:{MONTH}|{WEEKDAY})|{HALF}|DST|UTC|GMT|{'|'.join(ZONE_NAMES)})(?![A-Za-z])"
)
ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}_\d\d_(?=\d{14})")  # and channel, as in Hikvision's downloads
LAST_WORD = re.compile(r"(?<=[-_ .])[^\W\d_]{3,}$")
TRIED_FILES = 40  # of a group, in looking for two that were recorded at once


def find_views(source: str) -> list[tuple[str, str]]:
    """Returns a label and a source for each camera. Only a folder is split, and one camera's label is empty.

    Files belong together if their paths differ only in times and serial numbers. Where some of them were recorded
    at the same time, the numbers before the time tell cameras apart, or else the letter that ends the name.
    """
    files, root = find_files(source), Path(source)
    if not root.is_dir() or len(files) == 1:
        return [("", source)]
    texts = {file: _text(file, root) for file in files}
    has_last_words = all(LAST_WORD.search(text) for text in texts.values())
    views: dict[str, list[Path]] = {}
    for mask, group in _grouped(files, lambda file: _mask(texts[file], word=has_last_words)).items():
        finer = [
            _grouped(group, lambda file: _mask(texts[file], word=has_last_words, numbers=True)),
            _grouped(group, lambda file: _mask(texts[file], word=True)),
            _grouped(group, lambda file: _mask(texts[file], letter=True)),
            _grouped(group, lambda file: _mask(texts[file], word=has_last_words, last_number=True)),
        ]
        apart = (split for split in finer if len(split) > 1 and not any(map(_are_side_by_side, split.values())))
        views |= next(apart, {mask: group}) if _are_side_by_side(group) else {mask: group}
    if len(views) == 1:
        return [("", source)]
    return [(_label(mask, group, root), _source_of(mask, group, root)) for mask, group in views.items()]


def _text(file: Path, root: Path) -> str:
    relative = file.relative_to(root).as_posix()
    return relative if file.is_dir() else relative.removesuffix(file.suffix)


def _grouped(files: Sequence[Path], key: Callable[[Path], str]) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return groups


def _mask(
    text: str, *, word: bool = False, numbers: bool = False, letter: bool = False, last_number: bool = False
) -> str:
    """Returns a path with ANY in place of its times and its serial numbers, but for those that are asked for."""
    parts = text.split("/")
    masked = []
    for index, whole in enumerate(parts):
        address = match[0] if (match := ADDRESS.match(whole)) else ""
        part = whole.removeprefix(address)
        marks = [match.start() for pattern in (EPOCH, LONE_TIME) if (match := pattern.search(part))]
        marks += [day.start for day in days_in(part)] + [day.start for day in days_in(part, short=True)]
        head, tail = part[: min(marks, default=len(part))], part[min(marks, default=len(part)) :]
        is_name = index == len(parts) - 1
        if not (numbers and (tail or not is_name) and not (index and re.fullmatch(r"\d\d", head))):
            kept = rf"({CAMERA_NUMBER.pattern})|\d+(?:[mM]\d\d[sS]\d*)?"
            head = re.sub(kept, lambda match: match[1] or ANY, head)
        if tail and is_name:
            endings = [LAST_WORD] * word + [re.compile(r"[A-Za-z]$")] * letter + [re.compile(r"\D\d\d?$")] * last_number
            ending = next(filter(None, (pattern.search(tail) for pattern in [CAMERA_NUMBER, *endings])), None)
            tail = ANY + (ending[0] + tail[ending.end() :][:1] + ANY * (ending.end() < len(tail)) if ending else "")
        elif tail:
            tail = ANY
        masked.append(address + re.sub(rf"{ANY}(?:[-_. ]*{ANY})+", ANY, TIME_WORD.sub(ANY, head + tail)))
    return "/".join(masked)


def _are_side_by_side(files: Sequence[Path]) -> bool:
    """Says whether two files share most of their time, going by their names."""
    starts = {
        file: next(iter(stamp.meanings.values())).replace(tzinfo=UTC).timestamp()
        for file in files
        if (stamp := read_name(file).stamp) and stamp.meanings and not stamp.in_folder
    }
    for earlier, later in pairwise(sorted(starts, key=starts.__getitem__)[:TRIED_FILES]):
        if is_next_part(earlier, later):
            continue
        with suppress(InputError):
            if starts[later] - starts[earlier] <= probe(earlier, UTC).duration_s / 2:
                return True
    return False


def _label(mask: str, files: Sequence[Path], root: Path) -> str:
    if len(files) == 1 and files[0].parent == root and not read_name(files[0]).stamp:
        return _text(files[0], root)
    words = dict.fromkeys(filter(None, (word.strip("-_., ") for word in re.split(f"[/{ANY}]", mask))))
    return "-".join(words) or files[0].relative_to(root).parts[0]


def _source_of(mask: str, files: list[Path], root: Path) -> str:
    """Returns the plainest source that gives these files and no others."""
    within = "/*" if files[0].is_dir() else ".*"
    patterns = (glob.escape(mask).replace(ANY, wild) + within for wild in ("*", "[0-9]*"))
    top = files[0].relative_to(root).parts[:1]
    for source in root.joinpath(*top), os.path.commonpath(files), *(root / pattern for pattern in patterns):
        with suppress(InputError):
            if find_files(str(source)) == files:
                return str(source)
    raise InputError(f"{root}: holds several cameras' files, under names too alike; give each camera its own folder")
