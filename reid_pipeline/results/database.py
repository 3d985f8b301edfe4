"""The results database: this run's observations, and the identities that the store's events give them."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maf_core import InputError
from reid_pipeline.results.corrections import CorrectionTables
from reid_pipeline.results.crops import CropTables
from reid_pipeline.results.identities import IdentityTables
from reid_pipeline.results.meta import write_meta
from reid_pipeline.results.observations import ObservationTables
from reid_pipeline.sqlite import PRAGMAS, connect

FORMAT_VERSION = 1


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
    def __init__(self, path: Path) -> None:
        try:
            self._db = connect(path)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            is_blank = self._db.execute("SELECT count(*) FROM sqlite_schema").fetchone() == (0,)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise InputError(f"{path}: cannot be opened ({error}); if the disk is full, make room") from None
            raise InputError(f"{path}: cannot be opened as results ({error}); choose another folder") from None
        if version > FORMAT_VERSION:
            raise InputError(f"{path}: its format, {version}, is newer than this release reads; upgrade reid-pipeline")
        if not version and not is_blank:
            raise InputError(f"{path}: is some other program's database; choose another folder")
        self._db.executescript(PRAGMAS)
        if is_blank:
            schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            self._db.executescript(f"BEGIN; {schema} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")
        self.observations = ObservationTables(self._db)
        self.crops = CropTables(self._db)
        self.corrections = CorrectionTables(self._db)
        self.identities = IdentityTables(self._db, self.corrections)

    @property
    def connection(self) -> sqlite3.Connection:
        """For work that spans the tables."""
        return self._db

    def meta(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self._db.execute("SELECT * FROM meta")}

    def set_meta(self, **values: Any) -> None:
        with self._db:
            write_meta(self._db, **values)

    def sources(self, camera: str) -> list[Source]:
        """In the order in which they were added."""
        return [
            Source(*row) for row in self._db.execute("SELECT * FROM sources WHERE camera = ? ORDER BY id", [camera])
        ]

    def add_source(
        self, camera: str, startup: int, span: tuple[float, float], path: str | None = None, size: int | None = None
    ) -> Source:
        with self._db:
            row = self._db.execute(
                "INSERT INTO sources (camera, startup, start_s, end_s, path, size) "
                "VALUES (?, ?, ?, ?, ?, ?) RETURNING *",
                (camera, startup, *span, path, size),
            ).fetchone()
        return Source(*row)

    def finish_source(self, source: Source, frames: int, problem: str | None) -> None:
        with self._db:
            self._db.execute("UPDATE sources SET frames = ?, problem = ? WHERE id = ?", (frames, problem, source.id))

    def close(self) -> None:
        self._db.close()
