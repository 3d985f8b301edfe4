"""The activity log: what happened at the site, as messages in the order in which they became known.

Whatever writes does so inside the caller's transaction.
"""

import hashlib
import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from reid_pipeline.results.meta import read_meta, write_meta
from reid_pipeline.sqlite import among, has_table
from reid_pipeline.types import Event, Interval

CROWD = 0  # the subject of an alert about too many people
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


def message_id(*name: object) -> str:
    """Returns 80 bits that follow from any values that JSON can hold."""
    return hashlib.sha256(json.dumps(name).encode()).hexdigest()[:20]


def amendment(kind: Kind, message: Message, told: Sequence[Message]) -> Message:
    """Returns the message that corrects or retracts those that were told of one thing. It says all that they did."""
    name, last = told[0].corrects or told[0].id, told[-1]
    previous = last.identity if last.identity != message.identity else None
    return replace(
        message, id=f"{name}-{len(told)}", kind=kind, corrects=name, of=last.of or last.kind, previous=previous
    )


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


def about(db: sqlite3.Connection, name: str) -> list[Message]:
    """Returns the message with this id, and then its corrections."""
    rows = db.execute("SELECT json FROM activity WHERE fact = ? ORDER BY position", [name])
    return [decode_message(line) for (line,) in rows]


def standing(db: sqlite3.Connection, subject: int, from_s: float, to_s: float, limit: int = -1) -> list[Message]:
    """Returns in order of time the last word on what a subject did, without what was retracted."""
    query = "SELECT json FROM activity WHERE subject = ? AND time_s >= ? AND time_s < ? ORDER BY time_s LIMIT ?"
    return [decode_message(line) for (line,) in db.execute(query, (subject, from_s, to_s, limit))]


def between(db: sqlite3.Connection, from_s: float, to_s: float) -> Iterator[Message]:
    """Yields the messages about a period, in order of time."""
    query = "SELECT json FROM activity WHERE time_s >= ? AND time_s < ? ORDER BY time_s, position"
    return (decode_message(line) for (line,) in db.execute(query, (from_s, to_s)))


def unused(db: sqlite3.Connection, name: str) -> str:
    """Returns an id, or if the log has it one that follows from it. A receiver would take a second for a repeat."""
    while about(db, name):
        name = message_id(name)
    return name


def append(db: sqlite3.Connection, message: Message, subject: int | None = None) -> None:
    """Adds a message, which overrules the earlier ones about the same thing."""
    fact = message.corrects or message.id
    db.execute("UPDATE activity SET subject = NULL WHERE fact = ?", [fact])
    db.execute("INSERT INTO activity VALUES (NULL, ?, ?, ?, ?)", (fact, message.time_s, message.to_json(), subject))
    if message.kind == "occupancy":
        write_meta(db, **{OCCUPANCY: occupancies(db) | {message.zone: message.people}})


def forget(db: sqlite3.Connection, event: Event, gone: Collection[int], erased: Sequence[Interval]) -> None:
    """Erases the messages about some people and their footage, whatever ids it has had, and passes the event on."""
    named = f"json_extract(json, '$.identity') {among(gone)} AND json_extract(json, '$.kind') != 'forgotten'"
    tracked = f"json_extract(json, '$.track') {among({interval.track.number for interval in erased})}"
    for (name,) in db.execute(f"SELECT DISTINCT fact FROM activity WHERE {named} OR {tracked}").fetchall():
        last = about(db, name)[-1]
        track = last.camera, last.startup, last.track
        if last.identity in gone or any(each.track == track and each.holds(last.time_s) for each in erased):
            db.execute("DELETE FROM activity WHERE fact = ?", [name])
    # What is left was somebody else, who had their id by mistake.
    db.execute(f"UPDATE activity SET json = json_remove(json, '$.identity') WHERE {named}")
    corrected = f"json_extract(json, '$.previous') {among(gone)}"
    db.execute(f"UPDATE activity SET json = json_remove(json, '$.previous') WHERE {corrected}")
    for table in "activity_due", "activity_zones":
        db.execute(f"DELETE FROM {table} WHERE identity {among(gone)}")
    for interval in erased:
        db.execute(
            "DELETE FROM activity_zones WHERE source = (SELECT id FROM sources WHERE camera = ? AND startup = ?) "
            "AND track = ? AND start_s >= ? AND end_s < ?",
            (*interval.track, interval.start_s, interval.end_s),
        )
    name = message_id("forgotten", event.identity, event.time_s, event.made_s)
    append(db, Message(name, "forgotten", event.time_s, event.identity, aliases=event.aliases))


def expire(db: sqlite3.Connection, before_s: float) -> None:
    db.execute("DELETE FROM activity WHERE time_s < ?", [before_s])
    db.execute("DELETE FROM activity_zones WHERE end_s < ?", [before_s])


def hold(db: sqlite3.Connection, is_held: bool) -> None:
    """Says whether announcing waits for the offline pass, and commits. A batch then has nothing to correct."""
    with db:
        write_meta(db, **{HELD: is_held})


def _exists(db: sqlite3.Connection) -> bool:
    return has_table(db, "activity")
