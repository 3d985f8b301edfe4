"""The files that are made from the results database."""

import logging
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from reid_pipeline.codec import encode_event
from reid_pipeline.config import Config
from reid_pipeline.results import events, folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.erasing import UNWIPED
from reid_pipeline.results.mot import mot_lines
from reid_pipeline.types import Event

READERS_S = 1.0

log = logging.getLogger(__name__)


def write_events(output: Path, database: ResultsDatabase) -> None:
    folder.write_lines(output / folder.EVENTS, events.lines(database.connection))


def append_events(path: Path, fresh: Iterable[Event]) -> None:
    with path.open("a", encoding="utf-8", newline="\n") as file:
        file.write("".join(f"{encode_event(event)}\n" for event in fresh))


def write_mot(config: Config, output: Path, database: ResultsDatabase) -> None:
    """Live results have none: their frames are in no file."""
    if not database.meta().get("live"):
        for camera in config.cameras:
            folder.write_lines(output / folder.MOT / f"{camera.id}.txt", mot_lines(database, camera.id))


def wipe(config: Config, output: Path, database: ResultsDatabase) -> None:
    """Clear the folder of what forgotten people's rows have left behind. A kill leaves it to the next start."""
    meta, db = database.meta(), database.connection
    if (cameras := meta.get(UNWIPED)) is None:
        return
    write_events(output, database)
    write_mot(config, output, database)
    for camera in cameras:
        (output / folder.VIDEO / f"{camera}.mp4").unlink(missing_ok=True)
    try:
        db.rewrite()
    except sqlite3.OperationalError as error:
        if not meta.get("live"):
            raise
        log.error(
            "%s cannot be rewritten (%s), so bytes of forgotten people may stay. Make room, and restart.", output, error
        )
        return
    db.empty_log(READERS_S)  # failing that, it is overwritten as the run goes on
    database.set_meta(**{UNWIPED: None})
