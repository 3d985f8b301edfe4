-- What follows from the other tables, and is kept so that search and counts need not read those. It is not for queries.
-- Results that lack these tables get them when they are next written.

-- The signs of the embeddings of a block of clips. A block that is absent is read from `clips`.
CREATE TABLE sketches (first_clip INTEGER PRIMARY KEY, first_s REAL NOT NULL, last_s REAL NOT NULL, data BLOB NOT NULL);
CREATE TRIGGER sketches_erased AFTER DELETE ON clips
BEGIN DELETE FROM sketches WHERE first_clip = old.id - old.id % {block}; END;
CREATE TRIGGER sketches_changed AFTER UPDATE ON clips
BEGIN DELETE FROM sketches WHERE first_clip = old.id - old.id % {block}; END;

-- A series of a source's observations in which none is missing. Those that came out of order make series that overlap.
CREATE TABLE coverage (source INTEGER NOT NULL, first_s REAL NOT NULL, last_s REAL NOT NULL);
CREATE INDEX coverage_by_end ON coverage (source, last_s);
CREATE TRIGGER coverage_grows AFTER INSERT ON observations
BEGIN
    UPDATE coverage SET last_s = new.time_s
    WHERE source = new.source AND last_s BETWEEN new.time_s - {missing_s} AND new.time_s;
    INSERT INTO coverage SELECT new.source, new.time_s, new.time_s
    WHERE NOT EXISTS (SELECT 1 FROM coverage WHERE source = new.source AND last_s = new.time_s);
END;
INSERT INTO coverage
SELECT source, min(time_s), max(time_s) FROM (
    SELECT *, total(step_s > {missing_s}) OVER (PARTITION BY source ORDER BY time_s) AS series FROM (
        SELECT source, time_s, time_s - lag(time_s) OVER (PARTITION BY source ORDER BY time_s) AS step_s FROM observations
    )
) GROUP BY source, series;

-- All that somebody did in one visit to the site. It is out of date while they are in `activity_due`.
CREATE TABLE site_visits (
    is_long INTEGER NOT NULL,  -- the others that reach into a period are found by their start
    start_s REAL NOT NULL,
    identity INTEGER NOT NULL,
    end_s REAL NOT NULL,
    deeds BLOB NOT NULL
);
CREATE INDEX site_visits_by_start ON site_visits (is_long, start_s);
CREATE INDEX site_visits_by_identity ON site_visits (identity);
CREATE TABLE deed_keys (id INTEGER PRIMARY KEY, kind TEXT, camera TEXT, name TEXT, UNIQUE (kind, camera, name));
