// The format of artifacts.db. docs/storage.md describes it.
#ifndef KDYNO_SERVER_STORE_ARTIFACT_SCHEMA_H_
#define KDYNO_SERVER_STORE_ARTIFACT_SCHEMA_H_

#include "server/store/database.h"

namespace kdyno {

inline constexpr const char* kArtifactMigrations[] = {R"sql(
      ALTER TABLE artifacts ADD use_time_s INTEGER NOT NULL DEFAULT 0;
      UPDATE artifacts SET use_time_s = unixepoch();
      CREATE INDEX artifacts_by_use ON artifacts (use_time_s);
      CREATE TABLE owners (
        artifact INTEGER NOT NULL REFERENCES artifacts ON DELETE CASCADE,
        owner TEXT NOT NULL,
        PRIMARY KEY (artifact, owner)
      ) STRICT, WITHOUT ROWID;
      INSERT INTO owners SELECT serial, '' FROM artifacts;
)sql"};

inline constexpr Database::Schema kArtifactSchema = {
    .application_id = 0x6b647941,  // "kdyA"
    .version = 2,
    .statements = R"sql(
      CREATE TABLE artifacts (
        serial INTEGER PRIMARY KEY AUTOINCREMENT,
        digest TEXT UNIQUE,  -- NULL while it is being uploaded.
        size INTEGER NOT NULL DEFAULT 0,
        create_time_s INTEGER NOT NULL DEFAULT (unixepoch()),
        use_time_s INTEGER NOT NULL DEFAULT 0
      ) STRICT;
      CREATE INDEX artifacts_by_use ON artifacts (use_time_s);

      CREATE TABLE chunks (
        artifact INTEGER NOT NULL REFERENCES artifacts ON DELETE CASCADE,
        start INTEGER NOT NULL,
        data BLOB NOT NULL,
        PRIMARY KEY (artifact, start)
      ) STRICT;

      CREATE TABLE owners (
        artifact INTEGER NOT NULL REFERENCES artifacts ON DELETE CASCADE,
        owner TEXT NOT NULL,
        PRIMARY KEY (artifact, owner)
      ) STRICT, WITHOUT ROWID;
    )sql",
    .migrations = kArtifactMigrations,
    .page_bytes = 32 << 10,  // Each page costs two writes to the log.
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_STORE_ARTIFACT_SCHEMA_H_
