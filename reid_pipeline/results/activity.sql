-- The activity log, and what is needed to carry it on. Results that lack these tables get them when they are next written.

CREATE TABLE IF NOT EXISTS activity (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    fact TEXT NOT NULL,  -- the id of the first message about the same thing
    time_s REAL NOT NULL,
    json TEXT NOT NULL,
    -- Whose history this follows from, or 0 for a zone's crowd. It is null once a later message overrules this one.
    subject INTEGER
);
CREATE INDEX IF NOT EXISTS activity_by_fact ON activity (fact);
CREATE INDEX IF NOT EXISTS activity_by_time ON activity (time_s);
CREATE INDEX IF NOT EXISTS activity_by_subject ON activity (subject, time_s) WHERE subject NOT NULL;

-- The people whose messages may be out of date from since_s on. They are looked at once the footage has reached due_s.
CREATE TABLE IF NOT EXISTS activity_due (identity INTEGER PRIMARY KEY, since_s REAL NOT NULL, due_s REAL NOT NULL);

-- The intervals in which somebody's feet were in a zone, as far as the log has got.
CREATE TABLE IF NOT EXISTS activity_zones (
    identity INTEGER NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    camera TEXT NOT NULL,
    source INTEGER NOT NULL,
    track INTEGER NOT NULL,
    zone TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS activity_zones_by_identity ON activity_zones (identity, end_s);
CREATE INDEX IF NOT EXISTS activity_zones_by_end ON activity_zones (end_s);
