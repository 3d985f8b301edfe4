-- Format 2, which PRAGMA user_version records. Times are UTC seconds, and boxes are in the source's pixels.

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- One start-up of a camera: a recorded file, or a live connection.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    startup INTEGER NOT NULL,
    path TEXT,
    size INTEGER,
    start_s REAL,
    end_s REAL,
    frames INTEGER,  -- null until the file has been read
    problem TEXT,    -- why it could not be read to its end
    UNIQUE (camera, startup)
);

CREATE TABLE observations (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL REFERENCES sources,
    sequence INTEGER NOT NULL,
    time_s REAL NOT NULL,
    ended TEXT NOT NULL,  -- a JSON list of tracks
    UNIQUE (source, sequence)
);
CREATE INDEX observations_by_source ON observations (source, time_s);
CREATE INDEX observations_by_time ON observations (time_s);

CREATE TABLE boxes (
    observation INTEGER NOT NULL REFERENCES observations,
    track INTEGER NOT NULL,  -- 0 for a detection on no track
    frame INTEGER NOT NULL,
    time_s REAL NOT NULL,
    x1 REAL, y1 REAL, x2 REAL, y2 REAL,
    score REAL,
    cut INTEGER NOT NULL,  -- the tracker may have slid to another person just before this box
    feet INTEGER NOT NULL  -- the box is not cut off by the lower edge of the picture
);
CREATE INDEX boxes_by_observation ON boxes (observation);

CREATE TABLE clips (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    observation INTEGER NOT NULL REFERENCES observations,
    source INTEGER NOT NULL REFERENCES sources,
    track INTEGER NOT NULL,
    time_s REAL NOT NULL,
    quality REAL NOT NULL,
    embedding BLOB  -- little-endian float32; null once it has expired
);
CREATE INDEX clips_by_observation ON clips (observation);
CREATE INDEX clips_by_track ON clips (source, track, time_s);
CREATE INDEX clips_by_time ON clips (embedding IS NULL, time_s);

-- Each is a WebP file, or a JPEG if format 1 wrote it.
CREATE TABLE crops (clip INTEGER NOT NULL REFERENCES clips, taken_s REAL NOT NULL, jpeg BLOB NOT NULL);
CREATE INDEX crops_by_clip ON crops (clip);
CREATE INDEX crops_by_time ON crops (taken_s);

CREATE TABLE tracks (
    source INTEGER NOT NULL REFERENCES sources,
    track INTEGER NOT NULL,
    end_s REAL NOT NULL,
    PRIMARY KEY (source, track)
) WITHOUT ROWID;
CREATE INDEX tracks_by_end ON tracks (end_s);

-- Forgetting the middle of an event's interval leaves two events at one position.
CREATE TABLE events (
    position INTEGER NOT NULL,
    time_s REAL NOT NULL,
    identity INTEGER NOT NULL,
    json TEXT NOT NULL,
    since_s REAL NOT NULL  -- the earliest time that it names
);
CREATE INDEX events_by_position ON events (position);
CREATE INDEX events_by_identity ON events (identity);
CREATE INDEX events_by_time ON events (since_s);

-- From start_s until its next span, a track shows this identity. It is what the events add up to.
CREATE TABLE spans (
    source INTEGER NOT NULL REFERENCES sources,
    track INTEGER NOT NULL,
    start_s REAL NOT NULL,
    identity INTEGER NOT NULL,  -- 0 where somebody was forgotten
    PRIMARY KEY (source, track, start_s)
) WITHOUT ROWID;
CREATE INDEX spans_by_identity ON spans (identity);
CREATE INDEX spans_by_start ON spans (start_s);

CREATE TABLE aliases (alias INTEGER PRIMARY KEY, identity INTEGER NOT NULL);
CREATE INDEX aliases_by_identity ON aliases (identity);

-- Ids that were forgotten.
CREATE TABLE tombstones (identity INTEGER PRIMARY KEY);

-- Identities that never moved, such as mannequins and posters. Counts and exports leave them out.
CREATE TABLE fixtures (identity INTEGER PRIMARY KEY);

-- What users have corrected, in the order in which they did.
CREATE TABLE corrections (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,  -- merged, split or staff
    identity INTEGER NOT NULL,
    previous INTEGER,  -- the id that was merged away, or split from
    made_s REAL NOT NULL,
    camera TEXT, time_s REAL, x1 REAL, y1 REAL, x2 REAL, y2 REAL,  -- a box of the person who was moved or tagged
    undone INTEGER NOT NULL DEFAULT 0,
    pinned_to_s REAL NOT NULL DEFAULT 1e999,  -- sightings that begin later are not pinned
    aliases TEXT NOT NULL DEFAULT '[]'  -- a JSON list of those that `previous` brought along
);

-- The intervals that a correction holds in place: all that its people had when it was made.
CREATE TABLE pins (
    correction INTEGER NOT NULL REFERENCES corrections,
    source INTEGER NOT NULL REFERENCES sources,
    track INTEGER NOT NULL,
    start_s REAL NOT NULL,
    until_s REAL NOT NULL,  -- infinite for the rest of the track
    moved INTEGER NOT NULL  -- the correction gave it another id
);
CREATE INDEX pins_by_correction ON pins (correction);
CREATE INDEX pins_by_track ON pins (source, track);

CREATE VIEW staff AS
SELECT coalesce(aliases.identity, corrections.identity) AS identity
FROM corrections LEFT JOIN aliases ON alias = corrections.identity WHERE kind = 'staff' AND NOT undone;

-- Anonymous totals for each hour, made as its results expire.
CREATE TABLE counts (
    start_s REAL NOT NULL,
    measure TEXT NOT NULL,
    camera TEXT NOT NULL,
    name TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (start_s, measure, camera, name)
) WITHOUT ROWID;

-- Each span with the start of its track's next, which is infinite for the last.
CREATE VIEW intervals AS
SELECT identity, source, track, start_s,
       coalesce((SELECT min(later.start_s) FROM spans AS later
                 WHERE later.source = spans.source AND later.track = spans.track AND later.start_s > spans.start_s),
                1e999) AS until_s
FROM spans;

-- Who was where, and when. A window function here would keep queries from using the indexes.
CREATE VIEW sightings AS
SELECT identity, camera, startup, track, spans.start_s,
       coalesce((SELECT min(later.start_s) FROM spans AS later
                 WHERE later.source = spans.source AND later.track = spans.track AND later.start_s > spans.start_s),
                tracks.end_s) AS end_s,
       source
FROM spans JOIN tracks USING (source, track) JOIN sources ON sources.id = source WHERE identity != 0;
