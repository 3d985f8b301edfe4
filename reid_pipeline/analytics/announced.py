"""What the activity log has found of zones and lines, so that counting need not read the boxes again."""

import math
import sqlite3

from reid_pipeline.analytics.paths import Places, cut
from reid_pipeline.analytics.reader import ALWAYS, Period, Reader
from reid_pipeline.analytics.stays import Crossing, Presence
from reid_pipeline.config import Config
from reid_pipeline.results.activity import message_id

SETTINGS = "activity_settings"  # in meta: a digest of the places and rules that the log follows
CHANGED = "activity_changed_s"  # in meta: the time after which a live site has had them
ZONE_COLUMNS = "start_s, end_s, camera, source, track, zone"
CROSSINGS = """
SELECT time_s, json_extract(json, '$.line'), json_extract(json, '$.direction') = 'in', json_extract(json, '$.camera')
FROM activity WHERE subject = ? AND time_s >= ? AND time_s < ? AND json_extract(json, '$.line') NOT NULL"""


def digest(config: Config) -> str:
    places = [(camera.id, camera.zones, camera.lines) for camera in config.cameras if camera.zones or camera.lines]
    return message_id(places, [rule.model_dump(mode="json") for rule in config.rules])


class Announced:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        is_same = reader.meta(SETTINGS) == digest(reader.config)
        self._after_s = reader.meta(CHANGED, -math.inf) if is_same else math.inf

    def holds_from(self, time_s: float) -> bool:
        """Returns whether the log has followed the reader's places from a time on."""
        return time_s > self._after_s

    def places(self, identity: int, period: Period) -> Places | None:
        """Returns what `Paths.places` would, or None if the log is of other places or has yet to hear of a change."""
        db, behind = self._reader.db, "SELECT 1 FROM activity_due WHERE identity = ? AND due_s = -1e999"
        if not self.holds_from(period.start_s) or self._reader.value(behind, identity):
            return None
        return zone_presences_of(db, identity, period), crossings_of(db, identity, period)


def crossings_of(db: sqlite3.Connection, identity: int, period: Period = ALWAYS) -> list[Crossing]:
    return [Crossing(*row) for row in db.execute(CROSSINGS, (identity, period.start_s, period.end_s))]


def zone_presences_of(db: sqlite3.Connection, identity: int, period: Period = ALWAYS) -> list[Presence]:
    query = f"SELECT {ZONE_COLUMNS} FROM activity_zones WHERE identity = ? AND end_s >= ? AND start_s < ?"
    return cut((Presence(*row) for row in db.execute(query, (identity, period.start_s, period.end_s))), period)
