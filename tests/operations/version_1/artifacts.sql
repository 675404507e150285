-- A dump of artifacts.db, as a coordinator wrote it in format version 1.
PRAGMA page_size = 32768;
PRAGMA application_id = 1801746753;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE artifacts (
        serial INTEGER PRIMARY KEY AUTOINCREMENT,
        digest TEXT UNIQUE,  -- NULL while it is being uploaded.
        size INTEGER NOT NULL DEFAULT 0,
        create_time_s INTEGER NOT NULL DEFAULT (unixepoch())
      ) STRICT;
INSERT INTO "artifacts" VALUES(1,'ca5e3e91e7ec9ea017b59edb38e8b10ca1ee0a13207afbdc5caa9aacf414012b',12,1798544058);
CREATE TABLE chunks (
        artifact INTEGER NOT NULL REFERENCES artifacts ON DELETE CASCADE,
        start INTEGER NOT NULL,
        data BLOB NOT NULL,
        PRIMARY KEY (artifact, start)
      ) STRICT;
INSERT INTO "chunks" VALUES(1,0,X'6E6F742061206B65726E656C');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('artifacts',2);
COMMIT;
