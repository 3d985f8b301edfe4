"""Bringing results of format 1 up to date, in one transaction, so that a kill leaves them as they were."""

from reid_pipeline.identity.purge import Purge
from reid_pipeline.results import events
from reid_pipeline.results.erasing import UNWIPED
from reid_pipeline.results.meta import read_meta, write_meta
from reid_pipeline.sqlite import Connection
from reid_pipeline.types import NOBODY, Interval, Track

TO_FORMAT_2 = """
BEGIN IMMEDIATE;
CREATE TABLE old_events AS SELECT * FROM events;
DROP TABLE events;
CREATE TABLE events (position INTEGER NOT NULL, time_s REAL NOT NULL, identity INTEGER NOT NULL, json TEXT NOT NULL,
                     since_s REAL NOT NULL);
INSERT INTO events SELECT *, min(time_s, coalesce(json_extract(json, '$.start_s'), time_s)) FROM old_events;
DROP TABLE old_events;
CREATE INDEX events_by_position ON events (position);
CREATE INDEX events_by_identity ON events (identity);
CREATE INDEX events_by_time ON events (since_s);

CREATE TABLE tombstones (identity INTEGER PRIMARY KEY);
INSERT OR IGNORE INTO tombstones SELECT identity FROM events WHERE json_extract(json, '$.kind') = 'forgotten';

ALTER TABLE corrections ADD COLUMN pinned_to_s REAL NOT NULL DEFAULT 1e999;
ALTER TABLE corrections ADD COLUMN aliases TEXT NOT NULL DEFAULT '[]';
UPDATE corrections SET aliases = (
    WITH RECURSIVE own(id) AS (
        SELECT previous UNION SELECT json_extract(json, '$.previous') FROM own JOIN events ON events.identity = own.id
        WHERE json_extract(json, '$.kind') = 'merged'
    ) SELECT json_group_array(id) FROM own WHERE id != previous
) WHERE kind = 'merged';
CREATE INDEX pins_by_track ON pins (source, track);

DROP VIEW stretches;
CREATE VIEW intervals AS
SELECT identity, source, track, start_s,
       coalesce((SELECT min(later.start_s) FROM spans AS later
                 WHERE later.source = spans.source AND later.track = spans.track AND later.start_s > spans.start_s),
                1e999) AS until_s
FROM spans;

-- Format 1 left some of a forgotten person's pins and corrections behind.
DELETE FROM corrections WHERE previous IN tombstones;
DELETE FROM pins WHERE correction NOT IN (SELECT id FROM corrections) OR (source, track, start_s) IN
    (SELECT source, track, start_s FROM spans WHERE identity = 0);
PRAGMA user_version = 2;
"""


def migrate(db: Connection) -> None:
    with db:
        db.executescript(TO_FORMAT_2)
        query = "SELECT camera, startup, track, intervals.start_s, until_s FROM intervals JOIN sources ON id = source"
        if rows := db.execute(f"{query} WHERE identity = {NOBODY}").fetchall():
            events.purge(db, Purge([Interval(Track(*row[:3]), *row[3:]) for row in rows]))  # under their earlier ids
            write_meta(db, **{UNWIPED: read_meta(db, UNWIPED) or []})
        last, shift, after = (read_meta(db, key, 0) for key in ("last_event", "events_shift", "events_after"))
        (time_s,) = db.execute(
            "SELECT max(time_s) FROM events WHERE position = ? AND ?", (last, last - shift > after)
        ).fetchone()
        cursor = {"position": max(last - shift, after), "time_s": time_s, "highest": read_meta(db, "last_identity", 0)}
        write_meta(db, cursor=cursor)
        db.execute("DELETE FROM meta WHERE key IN ('events_shift', 'events_after', 'last_identity')")
