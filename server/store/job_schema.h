// The format of jobs.db. docs/storage.md describes it.
#ifndef KDYNO_SERVER_STORE_JOB_SCHEMA_H_
#define KDYNO_SERVER_STORE_JOB_SCHEMA_H_

#include "server/store/database.h"

namespace kdyno {

inline constexpr const char* kJobMigrations[] = {R"sql(
      ALTER TABLE coordinator ADD trusted_time_us INTEGER NOT NULL DEFAULT 0;
      UPDATE coordinator SET trusted_time_us = unixepoch() * 1000000;
      ALTER TABLE batches ADD internal INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE batches ADD end_time_us INTEGER;
      ALTER TABLE futures ADD lane INTEGER;
      UPDATE batches SET internal = 1, owner = '' WHERE owner = '(coordinator)';
      UPDATE batches SET end_time_us = unixepoch() * 1000000 WHERE ok + failed = size;
      DROP TRIGGER count_result;
      CREATE TRIGGER count_result AFTER INSERT ON results BEGIN
        UPDATE batches SET ok = ok + (new.status = 1), failed = failed + (new.status != 1),
                           device_seconds = device_seconds + new.device_seconds
        WHERE serial = new.batch;
        UPDATE batches
        SET end_time_us = max(new.end_time_us, (SELECT trusted_time_us FROM coordinator))
        WHERE serial = new.batch AND ok + failed = size;
      END;
      CREATE INDEX ended_batches ON batches (end_time_us) WHERE end_time_us NOT NULL;
      CREATE INDEX batches_of_owner ON batches (owner, serial) WHERE NOT internal;
      CREATE INDEX listed_batches ON batches (serial) WHERE NOT internal;
      CREATE TABLE usage (
        owner TEXT NOT NULL,
        hour INTEGER NOT NULL,  -- Since 1970.
        device_seconds REAL NOT NULL,
        PRIMARY KEY (owner, hour)
      ) STRICT, WITHOUT ROWID;
)sql"};

inline constexpr Database::Schema kJobSchema = {
    .application_id = 0x6b64794a,  // "kdyJ"
    .version = 2,
    .statements = R"sql(
      CREATE TABLE coordinator (
        epoch INTEGER NOT NULL,
        trusted_time_us INTEGER NOT NULL DEFAULT 0  -- See JobStore::AdvanceTime.
      ) STRICT;
      INSERT INTO coordinator VALUES (0, unixepoch() * 1000000);

      CREATE TABLE batches (
        serial INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL,
        request_id TEXT,
        request_digest TEXT NOT NULL,
        create_time_us INTEGER NOT NULL,
        size INTEGER NOT NULL,
        ok INTEGER NOT NULL DEFAULT 0,
        failed INTEGER NOT NULL DEFAULT 0,
        device_seconds REAL NOT NULL DEFAULT 0,
        owner TEXT NOT NULL DEFAULT '',  -- Empty for a client with no token.
        internal INTEGER NOT NULL DEFAULT 0,
        end_time_us INTEGER,  -- Once every future is done.
        UNIQUE (owner, request_id)
      ) STRICT;
      CREATE INDEX unfinished_batches ON batches (serial) WHERE ok + failed < size;
      CREATE INDEX ended_batches ON batches (end_time_us) WHERE end_time_us NOT NULL;
      CREATE INDEX batches_of_owner ON batches (owner, serial) WHERE NOT internal;
      CREATE INDEX listed_batches ON batches (serial) WHERE NOT internal;

      CREATE TABLE futures (
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        position INTEGER NOT NULL,
        name TEXT NOT NULL,
        attempts INTEGER NOT NULL DEFAULT 0,
        losses INTEGER NOT NULL DEFAULT 0,
        group_id INTEGER,
        input BLOB NOT NULL,  -- kdyno.v1.RunnerInput
        lane INTEGER,  -- If set, equal among the inputs of its batch that are queued alike.
        PRIMARY KEY (batch, position)
      ) STRICT;

      CREATE TABLE results (
        batch INTEGER NOT NULL,
        position INTEGER NOT NULL,
        status INTEGER NOT NULL,  -- kdyno.v1.Status, where 1 is ok
        device_seconds REAL NOT NULL,
        end_time_us INTEGER NOT NULL,
        result BLOB NOT NULL,  -- kdyno.v1.RunnerResult
        PRIMARY KEY (batch, position),
        FOREIGN KEY (batch, position) REFERENCES futures ON DELETE CASCADE
      ) STRICT;
      CREATE TRIGGER count_result AFTER INSERT ON results BEGIN
        UPDATE batches SET ok = ok + (new.status = 1), failed = failed + (new.status != 1),
                           device_seconds = device_seconds + new.device_seconds
        WHERE serial = new.batch;
        UPDATE batches
        SET end_time_us = max(new.end_time_us, (SELECT trusted_time_us FROM coordinator))
        WHERE serial = new.batch AND ok + failed = size;
      END;

      CREATE TABLE device_models (
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        placement BLOB NOT NULL,  -- kdyno.v1.Placement
        device_model TEXT NOT NULL,
        PRIMARY KEY (batch, placement)
      ) STRICT, WITHOUT ROWID;

      CREATE TABLE usage (
        owner TEXT NOT NULL,
        hour INTEGER NOT NULL,  -- Since 1970.
        device_seconds REAL NOT NULL,
        PRIMARY KEY (owner, hour)
      ) STRICT, WITHOUT ROWID;
    )sql",
    .migrations = kJobMigrations,
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_STORE_JOB_SCHEMA_H_
