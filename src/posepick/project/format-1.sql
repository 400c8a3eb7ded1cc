-- Project format 1. Paths of the project's own files are relative to its folder, with forward slashes.
-- `subjects` columns hold the JSON of Poses.to_records, with points in the order of the project's skeleton.

CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE sources (
    id          INTEGER PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE,  -- safe as a folder name
    path        TEXT NOT NULL,         -- absolute, as last seen
    nearby      TEXT NOT NULL,         -- the same place, from the project's folder
    fingerprint TEXT NOT NULL,
    frames      INTEGER NOT NULL,
    width       INTEGER NOT NULL,
    height      INTEGER NOT NULL,
    fps         REAL,
    files       TEXT,                  -- an image folder's file names in frame order; NULL for a video
    camera      TEXT,                  -- intrinsics of depth images
    footage     INTEGER NOT NULL DEFAULT 1,  -- 0: kept for its labels only, and never picked from
    stratum     INTEGER NOT NULL       -- how many audit frames had been drawn when the source was added
);

-- An imported model's predictions, or one training of the project's own model.
CREATE TABLE runs (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    name     TEXT NOT NULL UNIQUE,
    maker    TEXT NOT NULL,            -- the model's name as its files give it
    skeleton TEXT NOT NULL,
    created  REAL NOT NULL,
    model    TEXT,                     -- the folder of a trained model; NULL for an imported run
    labels   INTEGER,                  -- frames that it was trained on
    stamp    INTEGER                   -- the newest label that it was trained on
);

CREATE TABLE predictions (
    run         INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    source      INTEGER NOT NULL REFERENCES sources,
    folder      TEXT NOT NULL,
    fingerprint TEXT,                  -- of the imported file
    content     TEXT,                  -- of its predictions, which outlast changes to the labels beside them
    created     REAL NOT NULL,
    PRIMARY KEY (run, source)
);

CREATE TABLE frames (
    id       INTEGER PRIMARY KEY,
    source   INTEGER NOT NULL REFERENCES sources,
    frame    INTEGER NOT NULL,
    file     TEXT,                     -- its name in an image folder
    image    TEXT NOT NULL,
    width    INTEGER NOT NULL,
    height   INTEGER NOT NULL,
    state    TEXT NOT NULL CHECK (state IN ('queued', 'labelled', 'skipped')),
    audit    INTEGER NOT NULL DEFAULT 0,
    strategy TEXT,
    score    REAL,
    reason   TEXT,
    suspects TEXT NOT NULL DEFAULT '[]',
    run      INTEGER,                  -- the run that the pick came from
    label    INTEGER REFERENCES labels,
    UNIQUE (source, frame)
);
CREATE INDEX frames_by_state ON frames (state, id);
CREATE INDEX audit_frames ON frames (audit) WHERE audit;

-- Only ever added to. frames.label names the current one; the rest are its history.
CREATE TABLE labels (
    id       INTEGER PRIMARY KEY,
    frame    INTEGER NOT NULL REFERENCES frames,
    created  REAL NOT NULL,
    origin   TEXT NOT NULL,
    complete INTEGER NOT NULL,
    subjects TEXT NOT NULL
);
CREATE INDEX labels_by_frame ON labels (frame);

-- A trained model's predictions for single frames: the next of the queue, and the audit frames.
CREATE TABLE guesses (
    frame    INTEGER NOT NULL REFERENCES frames,
    run      INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    subjects TEXT NOT NULL,
    PRIMARY KEY (frame, run)
);

-- Pre-labels as they went out to another tool, so that untouched ones are known when they come back.
CREATE TABLE handoffs (
    frame    INTEGER NOT NULL REFERENCES frames,
    created  REAL NOT NULL,
    trains   INTEGER NOT NULL,         -- 1: that tool trains on all that is labelled in it; 2: its export may be
    subjects TEXT NOT NULL
);
CREATE INDEX handoffs_by_frame ON handoffs (frame);
