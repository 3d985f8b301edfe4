"""The folder that a run writes to. It never loses an earlier run's results unasked."""

import errno
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from maf_core import InputError
from reid_pipeline.results.database import ResultsDatabase

DATABASE = "results.db"
OUTBOX = "outbox.db"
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
        raise InputError(
            f"{folder}: cannot be used as a folder ({error.strerror}); give another --output, or a writable copy"
        ) from None
    with lock, explained(folder):
        yield


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Names a full disk or a damaged database. SQLite rolls back what did not fit, and the other files follow it."""
    remedy = "make room or shorten retention, and the same command goes on from here"
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise InputError(f"{folder}: the disk is full; {remedy}") from None
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise InputError(
                f"{folder / DATABASE}: is damaged; restore it from a backup, save what is left with the sqlite3 "
                "command's .recover, or process the footage again with --overwrite"
            ) from None
        if name.startswith("SQLITE_READONLY"):
            raise InputError(f"{folder}: is read-only; copy it to a place where you can write") from None
        if name.startswith("SQLITE_BUSY"):
            raise InputError(f"{folder}: another program keeps {DATABASE} locked; end that program") from None
        if name == "SQLITE_FULL":
            raise InputError(f"{folder}: the disk is full; {remedy}") from None
        if name.startswith("SQLITE_IOERR"):  # as which it reports a quota, too
            raise InputError(f"{folder}: cannot be written, so the disk is full or failing; {remedy}") from None
        raise


def open_results(folder: Path) -> ResultsDatabase:
    """Opens an earlier run's database, to read it."""
    if not (folder / DATABASE).is_file():
        raise InputError(f"{folder}: holds no {DATABASE}; give the --output folder of an earlier run")
    return ResultsDatabase(folder / DATABASE, writable=False)


@contextmanager
def reading_results(folder: Path) -> Iterator[ResultsDatabase]:
    with explained(folder), closing(open_results(folder)) as database:
        yield database


def check_unused(folder: Path) -> None:
    """Refuses a folder whose results have lost their database."""
    if (folder / EVENTS).exists() or any(any(folder.glob(f"{name}/*")) for name in (MOT, VIDEO)):
        raise InputError(f"{folder}: holds results that cannot be resumed; {REMEDY}")


def keep_inputs_out(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse a run that would write where it reads."""
    written = [(folder / name).resolve() for name in (MOT, VIDEO)]
    for path in inputs:
        if any(path.resolve().is_relative_to(place) for place in written):
            raise InputError(f"{path}: is an input, and lies where the results would go; give another --output")


def clear(folder: Path) -> None:
    """Remove the files that the earlier run wrote, and nothing else."""
    names = [EVENTS, *(name + part for name in (DATABASE, OUTBOX) for part in ("", "-wal", "-shm", "-journal"))]
    with suppress(InputError), reading_results(folder) as database:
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
