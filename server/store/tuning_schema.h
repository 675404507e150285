// The format of tuning.db. docs/storage.md describes it.
#ifndef KDYNO_SERVER_STORE_TUNING_SCHEMA_H_
#define KDYNO_SERVER_STORE_TUNING_SCHEMA_H_

#include "server/store/database.h"

namespace kdyno {

inline constexpr const char* kTuningMigrations[] = {R"sql(
      ALTER TABLE records RENAME TO old_records;
      ALTER TABLE series RENAME TO old_series;
      DROP INDEX records_of_series;
      CREATE TABLE series (
        serial INTEGER PRIMARY KEY AUTOINCREMENT,
        op TEXT NOT NULL,
        fields TEXT NOT NULL,
        target TEXT NOT NULL,
        device_model TEXT NOT NULL,
        cold INTEGER NOT NULL,
        last_time_us INTEGER NOT NULL,
        owner TEXT NOT NULL,
        UNIQUE (owner, op, fields, target, device_model, cold)
      ) STRICT;
      CREATE TABLE records (
        serial INTEGER PRIMARY KEY AUTOINCREMENT,
        series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
        program TEXT NOT NULL,
        status INTEGER NOT NULL,
        time_s REAL NOT NULL,
        final_rounds INTEGER NOT NULL,
        create_time_us INTEGER NOT NULL,
        source TEXT NOT NULL,
        recalled_through INTEGER NOT NULL,
        digest TEXT NOT NULL,
        record BLOB NOT NULL,
        UNIQUE (digest, series)
      ) STRICT;
      CREATE INDEX records_of_series ON records (series);
      INSERT INTO series SELECT *, '' FROM old_series;
      INSERT INTO records SELECT * FROM old_records;
      DROP TABLE old_records;
      DROP TABLE old_series;
      CREATE INDEX tunings_of_owner ON tunings (owner, serial);
)sql"};

inline constexpr Database::Schema kTuningSchema = {
    .application_id = 0x6b647954,  // "kdyT"
    .version = 2,
    .statements = R"sql(
      CREATE TABLE tunings (
        serial INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        owner TEXT NOT NULL DEFAULT '',  -- Empty for a client with no token.
        request_id TEXT,
        request_digest TEXT NOT NULL,
        pinned INTEGER NOT NULL,
        done INTEGER NOT NULL,
        tuning BLOB NOT NULL,  -- kdyno.v1.Tuning
        UNIQUE (owner, request_id)
      ) STRICT;
      CREATE INDEX unfinished_tunings ON tunings (serial) WHERE NOT done;
      CREATE INDEX tunings_of_owner ON tunings (owner, serial);

      CREATE TABLE series (
        serial INTEGER PRIMARY KEY AUTOINCREMENT,
        op TEXT NOT NULL,  -- A built-in op's name, or the SHA-256 of a user's definition.
        fields TEXT NOT NULL,
        target TEXT NOT NULL,
        device_model TEXT NOT NULL,
        cold INTEGER NOT NULL,
        last_time_us INTEGER NOT NULL,  -- Of its newest record.
        owner TEXT NOT NULL,
        UNIQUE (owner, op, fields, target, device_model, cold)
      ) STRICT;

      CREATE TABLE records (
        serial INTEGER PRIMARY KEY AUTOINCREMENT,
        series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
        program TEXT NOT NULL,
        status INTEGER NOT NULL,  -- kdyno.v1.Status, where 1 is ok
        time_s REAL NOT NULL,
        final_rounds INTEGER NOT NULL,
        create_time_us INTEGER NOT NULL,
        source TEXT NOT NULL,  -- The id of its job or of its import.
        recalled_through INTEGER NOT NULL,  -- Its job knew the records up to this serial.
        digest TEXT NOT NULL,  -- Of `record`.
        record BLOB NOT NULL,  -- kdyno.v1.Record
        UNIQUE (digest, series)
      ) STRICT;
      CREATE INDEX records_of_series ON records (series);
    )sql",
    .migrations = kTuningMigrations,
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_STORE_TUNING_SCHEMA_H_
