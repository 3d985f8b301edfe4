"""The corrections that users have made."""

from dataclasses import dataclass
from typing import Literal

from reid_pipeline.analytics.reader import Reader

SELECT = "SELECT name, kind, identity, previous, made_s, camera, time_s, undone FROM corrections"


@dataclass(frozen=True)
class Correction:
    name: str
    kind: Literal["merged", "split", "staff"]
    identity: int
    previous: int | None  # the id that was merged away, or split from
    made_s: float
    camera: str | None  # where and when in the footage it is anchored
    time_s: float | None
    undone: bool


def corrections(reader: Reader) -> list[Correction]:
    """Newest first."""
    return [_correction(row) for row in reader.db.execute(f"{SELECT} ORDER BY rowid DESC")]


def correction_named(reader: Reader, name: str) -> Correction:
    return _correction(reader.db.execute(f"{SELECT} WHERE name = ?", [name]).fetchone())


def _correction(row: tuple) -> Correction:
    name, kind, identity, previous, made_s, camera, time_s, undone = row
    return Correction(name, kind, identity, previous, made_s, camera, time_s, bool(undone))
