"""The results database: this run's observations, and the identities that the store's events give them."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maf_core import InputError
from reid_pipeline.results import activity, coverage, sketches
from reid_pipeline.results.crops import CropTables
from reid_pipeline.results.identities import IdentityTables
from reid_pipeline.results.meta import write_meta
from reid_pipeline.results.migration import migrate
from reid_pipeline.results.observations import ObservationTables
from reid_pipeline.sqlite import connect, connect_to_read, has_table

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Source:
    """A row of the `sources` table."""

    id: int
    camera: str
    startup: int
    path: str | None
    size: int | None
    start_s: float
    end_s: float
    frames: int | None
    problem: str | None


class ResultsDatabase:
    def __init__(self, path: Path, writable: bool = True) -> None:
        """Only the holder of the folder's lock may write. For that, results of an earlier format are migrated."""
        self.version = _version(path) if path.exists() else 0
        self.connection = self._db = connect(path) if writable else connect_to_read(path)
        if writable and not self.version:
            schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            with self._db:
                self._db.executescript(f"BEGIN; {schema} PRAGMA user_version = {FORMAT_VERSION};")
        elif writable and self.version < FORMAT_VERSION:
            migrate(self._db)
        if writable:
            with self._db:
                activity.create_tables(self._db)
            if not has_table(self._db, "sketches"):
                self._derive()
        self.version = FORMAT_VERSION if writable else self.version
        self.observations = ObservationTables(self._db)
        self.crops = CropTables(self._db)
        self.identities = IdentityTables(self._db)

    def meta(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self._db.execute("SELECT * FROM meta")} if self.version else {}

    @property
    def fingerprint(self) -> str:
        """Names the weights that made the embeddings."""
        return self.meta()["settings"]["model"]["weights"]

    def is_all_read(self) -> bool:
        """Returns whether every source is a file that has been read."""
        return self._db.execute("SELECT 1 FROM sources WHERE frames IS NULL").fetchone() is None

    def set_meta(self, **values: Any) -> None:
        with self._db:
            write_meta(self._db, **values)

    def sources(self, camera: str) -> list[Source]:
        return sources_of(self._db, camera)

    def add_source(
        self, camera: str, startup: int, span: tuple[float, float], path: str | None = None, size: int | None = None
    ) -> Source:
        with self._db:
            query = "INSERT INTO sources (camera, startup, start_s, end_s, path, size) VALUES (?, ?, ?, ?, ?, ?)"
            row = self._db.execute(query, (camera, startup, *span, path, size)).lastrowid
        return Source(*self._db.execute("SELECT * FROM sources WHERE id = ?", [row]).fetchone())

    def finish_source(self, source: Source, frames: int, problem: str | None) -> None:
        with self._db:
            self._db.execute("UPDATE sources SET frames = ?, problem = ? WHERE id = ?", (frames, problem, source.id))

    def close(self) -> None:
        self._db.close()

    def _derive(self) -> None:
        script = Path(__file__).with_name("derived.sql").read_text(encoding="utf-8")
        with self._db:
            self._db.executescript(f"BEGIN; {script.format(block=sketches.BLOCK, missing_s=coverage.MISSING_S)}")
            sketches.fill(self._db)


def sources_of(db: sqlite3.Connection, camera: str) -> list[Source]:
    """Returns a camera's sources in the order in which they were added."""
    return [Source(*row) for row in db.execute("SELECT * FROM sources WHERE camera = ? ORDER BY id", [camera])]


def _version(path: Path) -> int:
    """Returns the file's format, or 0 for a blank one. What is not ours is refused untouched."""
    try:
        with closing(connect_to_read(path)) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            is_blank = db.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CORRUPT")):
            raise
        raise InputError(f"{path}: cannot be opened as results ({error}); choose another folder") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{path}: its format, {version}, is newer than this release reads; upgrade reid-pipeline")
    if not version and not is_blank:
        raise InputError(f"{path}: is some other program's database; choose another folder")
    return version
