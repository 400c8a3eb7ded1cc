-- A generated project in format 1. Never edit it.
BEGIN TRANSACTION;
CREATE TABLE frames (
    id       INTEGER PRIMARY KEY,
    source   INTEGER NOT NULL REFERENCES sources,
    frame    INTEGER NOT NULL,
    file     TEXT,
    image    TEXT NOT NULL,
    width    INTEGER NOT NULL,
    height   INTEGER NOT NULL,
    state    TEXT NOT NULL CHECK (state IN ('queued', 'labelled', 'skipped')),
    audit    INTEGER NOT NULL DEFAULT 0,
    strategy TEXT,
    score    REAL,
    reason   TEXT,
    suspects TEXT NOT NULL DEFAULT '[]',
    run      INTEGER,
    label    INTEGER REFERENCES labels,
    UNIQUE (source, frame)
);
INSERT INTO "frames" VALUES(1,1,41,NULL,'images/1-cam/000041.png',96,64,'labelled',0,'auto',1.0,'stands for 29% of the footage, unlike the other picks','[]',1,2);
INSERT INTO "frames" VALUES(2,1,2,NULL,'images/1-cam/000002.png',96,64,'skipped',0,'auto',1.0,'stands for 8% of the footage, unlike the other picks','[]',1,NULL);
INSERT INTO "frames" VALUES(3,1,54,NULL,'images/1-cam/000054.png',96,64,'queued',0,'auto',6.32389040235286636892e-01,'stands for 29% of the footage, unlike the other picks','[]',1,NULL);
INSERT INTO "frames" VALUES(4,1,23,NULL,'images/1-cam/000023.png',96,64,'queued',0,'auto',3.04920608697210104853e-01,'stands for 35% of the footage, unlike the other picks','[]',1,NULL);
INSERT INTO "frames" VALUES(5,1,8,NULL,'images/1-cam/000008.png',96,64,'labelled',1,NULL,0.0,'audit frame, drawn at random: label it from scratch, so that it can grade the model','[]',NULL,3);
CREATE TABLE guesses (
    frame    INTEGER NOT NULL REFERENCES frames,
    run      INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    subjects TEXT NOT NULL,
    PRIMARY KEY (frame, run)
);
CREATE TABLE handoffs (
    frame    INTEGER NOT NULL REFERENCES frames,
    created  REAL NOT NULL,
    trains   INTEGER NOT NULL,
    subjects TEXT NOT NULL
);
INSERT INTO "handoffs" VALUES(1,1.79876726669293451315e+09,0,'[{"points": [[65.09, 23.62], [57.09, 41.62], [73.09, 41.62]], "visibility": [2, 2, 2], "confidence": [0.99, 0.99, 0.99], "track": null, "category": null, "score": null, "box": null, "area": null, "crowd": false}]');
INSERT INTO "handoffs" VALUES(2,1.79876726669321441651e+09,0,'[{"points": [[49.0, 29.98], [41.0, 47.98], [57.0, 47.98]], "visibility": [2, 2, 2], "confidence": [0.99, 0.99, 0.99], "track": null, "category": null, "score": null, "box": null, "area": null, "crowd": false}]');
INSERT INTO "handoffs" VALUES(3,1.79876726669329142565e+09,0,'[{"points": [[67.51, 20.18], [59.51, 38.18], [75.51, 38.18]], "visibility": [2, 2, 2], "confidence": [0.99, 0.99, 0.99], "track": null, "category": null, "score": null, "box": null, "area": null, "crowd": false}]');
INSERT INTO "handoffs" VALUES(4,1.7987672666933538914e+09,0,'[{"points": [[58.88, 27.76], [50.88, 45.76], [66.88, 45.76]], "visibility": [2, 2, 2], "confidence": [0.99, 0.99, 0.99], "track": null, "category": null, "score": null, "box": null, "area": null, "crowd": false}]');
INSERT INTO "handoffs" VALUES(5,1.79876726669338822366e+09,0,'[]');
CREATE TABLE labels (
    id       INTEGER PRIMARY KEY,
    frame    INTEGER NOT NULL REFERENCES frames,
    created  REAL NOT NULL,
    origin   TEXT NOT NULL,
    complete INTEGER NOT NULL,
    subjects TEXT NOT NULL
);
INSERT INTO "labels" VALUES(1,1,1.79876726673371672635e+09,'page',0,'[{"points": [[1.0, 2.0], [3.0, 4.0], [null, null]], "visibility": [2, 1, 0], "track": "Ada", "category": null, "box": null, "area": null, "crowd": false}]');
INSERT INTO "labels" VALUES(2,1,1.79876726675698685644e+09,'page',0,'[{"points": [[1.5, 2.0], [3.0, 4.0], [null, null]], "visibility": [2, 1, 0], "track": "Ada", "category": null, "box": null, "area": null, "crowd": false}]');
INSERT INTO "labels" VALUES(3,5,1.79876726678485274312e+09,'page',1,'[]');
CREATE TABLE predictions (
    run         INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    source      INTEGER NOT NULL REFERENCES sources,
    folder      TEXT NOT NULL,
    fingerprint TEXT,
    content     TEXT,
    created     REAL NOT NULL,
    PRIMARY KEY (run, source)
);
INSERT INTO "predictions" VALUES(1,1,'predictions/78a583dd961c4d89b9e7f422cf2643aa','f3fc5c03426b6a41744130c0de68cc18','0',1798767000.0);
CREATE TABLE runs (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    name     TEXT NOT NULL UNIQUE,
    maker    TEXT NOT NULL,
    skeleton TEXT NOT NULL,
    created  REAL NOT NULL,
    model    TEXT,
    labels   INTEGER,
    stamp    INTEGER
);
INSERT INTO "runs" VALUES(1,'lab','lab','{"names": ["snout", "left_ear", "right_ear"], "edges": [], "pairs": [["left_ear", "right_ear"]], "parts": {}, "sigmas": null}',1.79876726648486042021e+09,NULL,NULL,NULL);
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('active_run','1');
INSERT INTO "settings" VALUES('audit_seed','0');
INSERT INTO "settings" VALUES('former_names','{"nose": 0}');
INSERT INTO "settings" VALUES('skeleton','{"names": ["snout", "left_ear", "right_ear", "tail"], "edges": [], "pairs": [["left_ear", "right_ear"]], "parts": {}, "sigmas": null}');
CREATE TABLE sources (
    id          INTEGER PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE,
    path        TEXT NOT NULL,
    nearby      TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    frames      INTEGER NOT NULL,
    width       INTEGER NOT NULL,
    height      INTEGER NOT NULL,
    fps         REAL,
    files       TEXT,
    camera      TEXT,
    footage     INTEGER NOT NULL DEFAULT 1,
    stratum     INTEGER NOT NULL
);
INSERT INTO "sources" VALUES(1,'cam','/lab/cam.mp4','../cam.mp4','0228adb1b2b6f0de5201172d8b2ee510',60,96,64,30.0,NULL,NULL,1,0);
CREATE INDEX frames_by_state ON frames (state, id);
CREATE INDEX audit_frames ON frames (audit) WHERE audit;
CREATE INDEX labels_by_frame ON labels (frame);
CREATE INDEX handoffs_by_frame ON handoffs (frame);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',1);
COMMIT;
PRAGMA user_version = 1;
