-- From project format 2 to format 3.

-- What a label cost to make. A label that was imported, or made before this format, has no row.
CREATE TABLE costs (
    label    INTEGER PRIMARY KEY REFERENCES labels,
    clicks   INTEGER NOT NULL,
    seconds  REAL,                     -- NULL where nobody was timed
    points   INTEGER NOT NULL,         -- how many the label has placed
    run      TEXT,                     -- the name of the pre-label's run, which may be deleted later
    prelabel TEXT                      -- its subjects; NULL if the label began from nothing, or from a label
);
