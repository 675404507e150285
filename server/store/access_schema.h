// The format of access.db. docs/storage.md describes it.
#ifndef KDYNO_SERVER_STORE_ACCESS_SCHEMA_H_
#define KDYNO_SERVER_STORE_ACCESS_SCHEMA_H_

#include "server/store/database.h"

namespace kdyno {

inline constexpr Database::Schema kAccessSchema = {
    .application_id = 0x6b647955,  // "kdyU"
    .version = 1,
    .statements = R"sql(
      CREATE TABLE users (
        name TEXT PRIMARY KEY,
        allowance BLOB NOT NULL  -- kdyno.v1.Allowance
      ) STRICT;

      CREATE TABLE tokens (
        digest TEXT PRIMARY KEY,  -- The SHA-256 of its secret.
        user TEXT NOT NULL REFERENCES users,
        token BLOB NOT NULL  -- kdyno.v1.Token
      ) STRICT;
    )sql",
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_STORE_ACCESS_SCHEMA_H_
