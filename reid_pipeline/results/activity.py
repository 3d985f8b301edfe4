"""The activity log: what happened at the site, as messages in the order in which they became known.

Whatever writes does so inside the caller's transaction.
"""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from reid_pipeline.results.meta import read_meta, write_meta

HELD = "activity_held"  # in meta
OCCUPANCY = "occupancy"  # in meta: the last number that was announced for each zone

Kind = Literal[
    "arrived", "departed", "entered", "left", "crossed", "moved", "occupancy", "alert",
    "corrected", "retracted", "forgotten",
]  # fmt: skip


@dataclass(frozen=True)
class Message:
    """One thing that happened, or a change to an earlier message. docs/activity.md describes the fields."""

    id: str
    kind: Kind
    time_s: float
    identity: int | None = None
    camera: str | None = None
    zone: str | None = None
    line: str | None = None
    direction: Literal["in", "out"] | None = None
    from_camera: str | None = None
    rule: str | None = None
    people: int | None = None
    dwell_s: float | None = None
    staff: bool | None = None
    confidence: float | None = None
    box: tuple[float, ...] | None = None  # x1, y1, x2, y2
    startup: int | None = None
    track: int | None = None
    corrects: str | None = None  # the id of an earlier message
    of: Kind | None = None  # its kind
    previous: int | None = None  # the identity that it had
    aliases: tuple[int, ...] | None = None

    def to_json(self) -> str:
        """Returns one line, without the fields that do not apply."""
        return json.dumps({name: value for name, value in vars(self).items() if value is not None}, ensure_ascii=False)


def decode_message(line: str) -> Message:
    fields = json.loads(line)
    fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
    return Message(**fields)


def create_tables(db: sqlite3.Connection) -> None:
    db.executescript(f"BEGIN; {Path(__file__).with_suffix('.sql').read_text(encoding='utf-8')}")


def read_after(db: sqlite3.Connection, position: int, limit: int = 100) -> list[tuple[int, Message]]:
    """Returns the next messages with their positions, which only rise. Forgetting and retention leave holes."""
    query = "SELECT position, json FROM activity WHERE position > ? ORDER BY position LIMIT ?"
    return [(at, decode_message(line)) for at, line in db.execute(query, (position, limit))] if _exists(db) else []


def last_position(db: sqlite3.Connection) -> int:
    return db.execute("SELECT coalesce(max(position), 0) FROM activity").fetchone()[0] if _exists(db) else 0


def count_after(db: sqlite3.Connection, position: int) -> int:
    return (
        db.execute("SELECT count(*) FROM activity WHERE position > ?", [position]).fetchone()[0] if _exists(db) else 0
    )


def occupancies(db: sqlite3.Connection) -> dict[str, int]:
    """Returns how many people the log last put in each zone. A zone that nobody has entered is absent."""
    return read_meta(db, OCCUPANCY, {})


def append(db: sqlite3.Connection, message: Message, subject: int | None = None) -> None:
    """Adds a message, which overrules the earlier ones about the same thing."""
    fact = message.corrects or message.id
    db.execute("UPDATE activity SET subject = NULL WHERE fact = ?", [fact])
    db.execute("INSERT INTO activity VALUES (NULL, ?, ?, ?, ?)", (fact, message.time_s, message.to_json(), subject))
    if message.kind == "occupancy":
        write_meta(db, **{OCCUPANCY: occupancies(db) | {message.zone: message.people}})


def hold(db: sqlite3.Connection, is_held: bool) -> None:
    """Says whether announcing waits for the offline pass, and commits. A batch then has nothing to correct."""
    with db:
        write_meta(db, **{HELD: is_held})


def _exists(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master WHERE name = 'activity'").fetchone() is not None
