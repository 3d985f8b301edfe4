-- Format 1, which PRAGMA user_version records. Times are UTC seconds, and boxes are in the source's pixels.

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
    id INTEGER PRIMARY KEY,
    observation INTEGER NOT NULL REFERENCES observations,
    track INTEGER NOT NULL,
    time_s REAL NOT NULL,
    quality REAL NOT NULL,
    embedding BLOB NOT NULL  -- little-endian float32
);
CREATE INDEX clips_by_observation ON clips (observation);

CREATE TABLE crops (clip INTEGER NOT NULL REFERENCES clips, jpeg BLOB NOT NULL);
CREATE INDEX crops_by_clip ON crops (clip);

CREATE TABLE tracks (
    source INTEGER NOT NULL REFERENCES sources,
    track INTEGER NOT NULL,
    end_s REAL NOT NULL,
    PRIMARY KEY (source, track)
) WITHOUT ROWID;

CREATE TABLE events (position INTEGER PRIMARY KEY, json TEXT NOT NULL);

-- From start_s until its next span, a track shows this identity. It is what the events add up to.
CREATE TABLE spans (
    source INTEGER NOT NULL REFERENCES sources,
    track INTEGER NOT NULL,
    start_s REAL NOT NULL,
    identity INTEGER NOT NULL,
    PRIMARY KEY (source, track, start_s)
) WITHOUT ROWID;
CREATE INDEX spans_by_identity ON spans (identity);

CREATE TABLE aliases (alias INTEGER PRIMARY KEY, identity INTEGER NOT NULL);
CREATE INDEX aliases_by_identity ON aliases (identity);

-- Identities that never moved, such as mannequins and posters. Counts and exports leave them out.
CREATE TABLE fixtures (identity INTEGER PRIMARY KEY);

-- Who was where, and when.
CREATE VIEW sightings AS
SELECT identity, camera, startup, track, spans.start_s,
       coalesce(lead(spans.start_s) OVER (PARTITION BY source, track ORDER BY spans.start_s), tracks.end_s) AS end_s
FROM spans JOIN tracks USING (source, track) JOIN sources ON sources.id = source;
