"""The folder that a run writes to. It never loses an earlier run's results unasked."""

import errno
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from maf_core import InputError
from reid_pipeline.results.database import ResultsDatabase

DATABASE = "results.db"
EVENTS = "events.jsonl"
MOT = "mot"
VIDEO = "video"
REMEDY = "give another --output, or --overwrite to replace them"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class FolderTaken(InputError):
    """Another process holds the folder's lock."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other runs out of it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise FolderTaken(f"{folder}: another run is writing here; wait for it, or give another --output") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as a folder ({error.strerror}); give another --output") from None
    with lock, room_in(folder):
        yield


@contextmanager
def room_in(folder: Path) -> Iterator[None]:
    """Explain a full disk. SQLite rolls back what did not fit, and the other files are made from the database."""
    remedy = "make room or shorten retention, and the same command goes on from here"
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise InputError(f"{folder}: the disk is full; {remedy}") from None
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise InputError(f"{folder}: the disk is full; {remedy}") from None
        if error.sqlite_errorname.startswith("SQLITE_IOERR"):  # as which it reports a quota, too
            raise InputError(f"{folder}: cannot be written, so the disk is full or failing; {remedy}") from None
        raise


def open_results(folder: Path) -> ResultsDatabase:
    """An earlier run's database."""
    if not (folder / DATABASE).is_file():
        raise InputError(f"{folder}: holds no {DATABASE}; give the --output folder of an earlier run")
    return ResultsDatabase(folder / DATABASE)


def can_resume(folder: Path, settings: dict[str, Any]) -> bool:
    """True for results made with these settings, false for none. Any other results are refused."""
    if not (folder / DATABASE).exists():
        if (folder / EVENTS).exists() or any(any(folder.glob(f"{name}/*")) for name in (MOT, VIDEO)):
            raise InputError(f"{folder}: holds results that cannot be resumed; {REMEDY}")
        return False
    database = open_results(folder)
    stored, has_results = database.meta().get("settings"), database.observations.any()
    database.close()
    if has_results and (key := next(_differences(stored, settings), None)):
        remedy = f"move them with `reid-pipeline reembed`, {REMEDY}" if key == "model.weights" else REMEDY
        raise InputError(f"{folder}: holds results made with another config ({key} differs); {remedy}")
    return has_results


def keep_inputs_out(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse a run that would write where it reads."""
    written = [(folder / name).resolve() for name in (MOT, VIDEO)]
    for path in inputs:
        if any(path.resolve().is_relative_to(place) for place in written):
            raise InputError(f"{path}: is an input, and lies where the results would go; give another --output")


def clear(folder: Path) -> None:
    """Remove the files that the earlier run wrote, and nothing else."""
    names = [DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", EVENTS]
    with suppress(InputError), closing(open_results(folder)) as database:
        for camera in database.meta().get("settings", {}).get("cameras", ()):
            names += f"{MOT}/{camera['id']}.txt", f"{VIDEO}/{camera['id']}.mp4"
    for name in names:
        (folder / name).unlink(missing_ok=True)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """The file is replaced whole, or not at all."""
    path.parent.mkdir(exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _differences(old: Any, new: Any, key: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, f"{key}[{index}]")
    elif old != new:
        yield key
