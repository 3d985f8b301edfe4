"""How the results, the embedded store and the outbox open their files."""

import os
import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import psutil

BUSY_S = 600.0  # another connection's longest write is a VACUUM
WAL_BYTES = 16 << 20  # what the log shrinks to after a large write
NETWORK_DISKS = ("nfs", "cifs", "smb", "afp", "webdav", "9p", "ceph", "lustre", "gpfs", "fuse.sshfs", "fuse.glusterfs")


class Connection(sqlite3.Connection):
    """Whatever writes does so inside `with connection`, and so takes its turn among all of the file's connections.

    Before 3.51.3, SQLite can damage a file when one connection writes while another checkpoints, as a commit may.
    """

    turn: sqlite3.Connection | None = None  # to an empty file, for its lock, which is far quicker than FileLock's

    def __enter__(self) -> Self:
        if self.turn:
            self.turn.execute("BEGIN IMMEDIATE")
        return self

    def __exit__(self, *exception: Any) -> Any:
        try:
            return super().__exit__(*exception)
        finally:
            if self.turn:
                self.turn.rollback()

    def close(self) -> None:
        super().close()
        if self.turn:
            self.turn.close()

    def rewrite(self) -> None:
        """Deleted rows are zeroed, but SQLite can leave a copy in a page's unused part when it moves a row."""
        with self:
            self.execute("VACUUM")

    def empty_log(self, wait_s: float) -> bool:
        """Clears the write-ahead log of pages as they were. Returns False if a reader needs them for too long."""
        deadline = time.monotonic() + wait_s
        self.execute("PRAGMA busy_timeout = 50")  # writers wait while a checkpoint does
        try:
            while True:
                with self:
                    (is_busy, *_) = self.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not is_busy or time.monotonic() > deadline:
                    return not is_busy
                time.sleep(0.05)
        finally:
            self.execute(f"PRAGMA busy_timeout = {1000 * BUSY_S}")


def connect(path: Path | str) -> Connection:
    """One thread at a time may use it. A transaction takes the write lock as it begins, so it never has to retry."""
    db = sqlite3.connect(path, BUSY_S, isolation_level="IMMEDIATE", check_same_thread=False, factory=Connection)
    # With secure_delete, what is deleted or has expired is overwritten with zeros.
    db.executescript(f"PRAGMA secure_delete = ON; PRAGMA journal_size_limit = {WAL_BYTES}")
    if path not in ("", ":memory:"):
        path = Path(path).resolve()
        db.turn = sqlite3.connect(path.with_name(f".{path.name}.lock"), BUSY_S, check_same_thread=False)
        db.turn.execute("PRAGMA journal_mode = MEMORY")
        with db:  # a write-ahead log needs memory that all of its users share
            db.executescript(
                "PRAGMA journal_mode = " + ("DELETE" if is_remote(path) else "WAL; PRAGMA synchronous = NORMAL")
            )
    return db


def connect_to_read(path: Path) -> Connection:
    """It changes nothing, and works on a disk that takes no writes."""
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        mode = "mode=rw"  # or the log's files would stay behind
    else:  # with no log there is no writer, and SQLite must not try to make one
        mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() or is_remote(path) else "immutable=1"
    db = sqlite3.connect(
        f"{path.resolve().as_uri()}?{mode}", BUSY_S, uri=True, check_same_thread=False, factory=Connection
    )
    db.execute("PRAGMA query_only = ON")
    return db


def has_table(db: sqlite3.Connection, name: str) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone() is not None


def among(numbers: Iterable[int]) -> str:
    """Returns an `IN` clause, for more numbers than a statement may have parameters."""
    return f"IN ({', '.join(f'{number:d}' for number in numbers)})"


def is_remote(path: Path) -> bool:
    disks = (disk for disk in psutil.disk_partitions(all=True) if path.resolve().is_relative_to(disk.mountpoint))
    own = sorted(disks, key=lambda disk: len(disk.mountpoint))[-1:]
    return path.resolve().drive.startswith("\\\\") or any(
        d.fstype.startswith(NETWORK_DISKS) or "remote" in d.opts.split(",") for d in own
    )
