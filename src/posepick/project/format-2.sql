-- From project format 1 to format 2.
-- Points in `subjects` columns are in the order of the keypoints' ids, which in format 1 is the skeleton's.

-- 1: no label, but the record that the frame's label was withdrawn. frames.label is then NULL.
ALTER TABLE labels ADD COLUMN withdrawal INTEGER NOT NULL DEFAULT 0;

-- Which of the keypoints' namings it went out under.
ALTER TABLE handoffs ADD COLUMN naming INTEGER NOT NULL DEFAULT 0;

-- Files of labels outside the project, which it has read or written.
CREATE TABLE documents (
    id          INTEGER PRIMARY KEY,
    path        TEXT NOT NULL UNIQUE,        -- absolute
    nearby      TEXT NOT NULL,               -- the same place, from the project's folder
    sent_label  INTEGER NOT NULL DEFAULT 0,  -- the newest label, and naming, when an export to it last began
    sent_naming INTEGER NOT NULL DEFAULT 0
);

-- What a document had for a frame when it was last read or written: the base of a three-way merge.
CREATE TABLE bases (
    document INTEGER NOT NULL REFERENCES documents,
    frame    INTEGER NOT NULL REFERENCES frames,
    label    INTEGER NOT NULL REFERENCES labels,
    naming   INTEGER NOT NULL,
    exported INTEGER NOT NULL,               -- 1: an export has put it there, or found it there
    edited   REAL,                           -- the file's time when an export first found it changed
    PRIMARY KEY (document, frame)
) WITHOUT ROWID;

-- The digests of whole files that exports made, such as tables of predictions.
CREATE TABLE exported_files (digest TEXT PRIMARY KEY) WITHOUT ROWID;
