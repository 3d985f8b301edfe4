"""Giving stored results another `offset_s`, so that they are as if the run had had it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.identity.records import LEDGER, erased_record, take_records
from reid_pipeline.identity.sighting import FLOOR_TICKS_PER_S, decode_sighting, encode_sighting
from reid_pipeline.results import activity, events, sketches, unannounced
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.exports import write_events
from reid_pipeline.results.meta import write_meta
from reid_pipeline.types import Event, Interval

OWN = "source IN (SELECT id FROM sources WHERE camera = :camera)"
TIMES = {  # by table: its columns of time, and its rows of a camera
    "sources": (("start_s", "end_s"), "camera = :camera"),
    "observations": (("time_s",), OWN),
    "coverage": (("first_s", "last_s"), OWN),
    "boxes": (("time_s",), f"observation IN (SELECT id FROM observations WHERE {OWN})"),
    "clips": (("time_s",), OWN),
    "crops": (("taken_s",), f"clip IN (SELECT id FROM clips WHERE {OWN})"),
    "tracks": (("end_s",), OWN),
    "pins": (("start_s", "until_s"), OWN),
    "corrections": (("time_s",), "camera = :camera"),
}


def shift_clocks(results: Path, config: Config, database: ResultsDatabase) -> None:
    """The embedded store lies in the same file, so the results and their gallery move in one transaction."""
    if not (shifts := _shifts(results, config, database)):
        return
    settings = database.meta()["settings"]
    with database.connection as db:
        for camera in (camera for camera in settings["cameras"] if camera["id"] in shifts):
            values = {"camera": camera["id"], "shift_s": shifts[camera["id"]]}
            camera["offset_s"] = config.choose([camera["id"]])[0].offset_s
            for table, (columns, rows) in TIMES.items():
                db.execute(
                    f"UPDATE {table} SET {', '.join(f'{c} = {c} + :shift_s' for c in columns)} WHERE {rows}", values
                )
            spans = db.execute(
                f"SELECT source, track, start_s + :shift_s, identity FROM spans WHERE {OWN}", values
            ).fetchall()
            db.execute(f"DELETE FROM spans WHERE {OWN}", values)  # since the time is part of its key
            db.executemany("INSERT INTO spans VALUES (?, ?, ?, ?)", spans)
        db.execute("UPDATE corrections SET pinned_to_s = pinned_to_s + ?", [max(0, *shifts.values())])
        events.rewrite(db, "1", lambda event: [_shifted(event, shifts)])
        db.execute("DELETE FROM store_events")
        records = dict(_records(database, shifts))
        db.executemany("REPLACE INTO store_gallery VALUES (?, ?)", records.items())
        db.execute("UPDATE store_head SET last_commit = hex(randomblob(16))")  # so that the linker reads them again
        sketches.fill(db)
        unannounced.mark_whole(db)
        write_meta(db, settings=settings, **{activity.HELD: True})  # until they are linked again
    write_events(results, database)


def _shifts(results: Path, config: Config, database: ResultsDatabase) -> dict[str, float]:
    """Returns by how much each camera's `offset_s` differs from that of the run, if it does."""
    before = {camera["id"]: camera["offset_s"] for camera in database.meta()["settings"]["cameras"]}
    shifts = {camera.id: shift_s for camera in config.cameras if (shift_s := camera.offset_s - before[camera.id])}
    if shifts and (config.store or not database.is_all_read()):
        cause = (
            "share their times with a Redis" if config.store else "are not of recordings that were read to their end"
        )
        raise InputError(
            f"--set offset_s: {results} {cause}; put it in the config, and run again into another --output"
        )
    return shifts


def _shifted(event: Event, shifts: Mapping[str, float]) -> Event:
    def later(interval: Interval) -> Interval:
        shift_s = shifts.get(interval.track.camera, 0)
        return Interval(interval.track, interval.start_s + shift_s, interval.end_s + shift_s)

    if event.track is None:
        return replace(event, intervals=tuple(map(later, event.intervals)))
    return replace(event.about(later(*event.moved)), time_s=event.time_s + shifts.get(event.track.camera, 0))


def _records(database: ResultsDatabase, shifts: Mapping[str, float]) -> Iterator[tuple[str, bytes | None]]:
    """Yields the store's records that change. Its ledger's tracks are those of the results, which have moved."""
    ledger = database.identities.everything()
    yield from (
        (key, record) for key, record in (take_records(ledger) | erased_record(ledger)).items() if key != LEDGER
    )
    for key, record in database.connection.execute("SELECT * FROM store_gallery").fetchall():
        if key.startswith("sighting/") and (shift_s := shifts.get((old := decode_sighting(record)).camera)):
            floor = {tick + round(shift_s * FLOOR_TICKS_PER_S): spot for tick, spot in old.floor.items()}
            until_s = None if old.until_s is None else old.until_s + shift_s
            yield (
                key,
                encode_sighting(
                    replace(old, start_s=old.start_s + shift_s, end_s=old.end_s + shift_s, until_s=until_s, floor=floor)
                ),
            )
