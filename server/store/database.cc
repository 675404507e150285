#include "server/store/database.h"

#include <sqlite3.h>

#include <optional>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// Reading every page of a larger file would slow down each start. Its damage shows when it is read.
constexpr int64_t kMaxBytesToScan = 8 << 20;
// The log is folded into the file at this size.
constexpr int kLogBytes = 4 << 20;

int Bind(sqlite3_stmt* statement, int index, const Database::Value& value) {
  // SQLite takes a null pointer for NULL, and an empty view may hold one.
  const auto data = [](std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); };
  return std::visit(
      absl::Overload{[&](std::nullptr_t) { return sqlite3_bind_null(statement, index); },
                     [&](int64_t number) { return sqlite3_bind_int64(statement, index, number); },
                     [&](double number) { return sqlite3_bind_double(statement, index, number); },
                     [&](std::string_view text) {
                       return sqlite3_bind_text64(statement, index, data(text), text.size(),
                                                  SQLITE_STATIC, SQLITE_UTF8);
                     },
                     [&](Blob blob) {
                       return sqlite3_bind_blob64(statement, index, data(blob.bytes),
                                                  blob.bytes.size(), SQLITE_STATIC);
                     }},
      value);
}

}  // namespace

bool Row::IsNull(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}
int Row::Int(int column) const { return sqlite3_column_int(statement_, column); }
int64_t Row::Int64(int column) const { return sqlite3_column_int64(statement_, column); }
double Row::Double(int column) const { return sqlite3_column_double(statement_, column); }

std::string_view Row::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::filesystem::path& path,
                                                         const Schema& schema) {
  std::unique_ptr<Database> database(new Database(path));
  KDYNO_ASSIGN_OR_RETURN(const int64_t version, database->Connect(schema, SQLITE_OPEN_CREATE));
  if (version > 0) KDYNO_RETURN_IF_ERROR(database->ScanIfSmall());
  sqlite3_db_config(database->connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);

  const std::string settings =
      absl::StrCat("PRAGMA page_size = ", schema.page_bytes,
                   "; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
                   "; PRAGMA wal_autocheckpoint = ", kLogBytes / schema.page_bytes,
                   "; PRAGMA journal_size_limit = ", 4 * kLogBytes);
  KDYNO_RETURN_IF_ERROR(database->RunScript(settings.c_str()));
  if (version < schema.version) KDYNO_RETURN_IF_ERROR(database->Upgrade(version, schema));
  // Only now, so that a migration can replace a table that others refer to.
  KDYNO_RETURN_IF_ERROR(database->RunScript("PRAGMA foreign_keys = ON"));
  return database;
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenToRead(const std::filesystem::path& path,
                                                               const Schema& schema) {
  std::unique_ptr<Database> database(new Database(path));
  KDYNO_RETURN_IF_ERROR(database->Connect(schema, 0).status());
  return database;
}

Database::Database(std::filesystem::path path) : path_(std::move(path)) {}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

absl::StatusOr<int64_t> Database::Connect(const Schema& schema, int flags) {
  KDYNO_RETURN_IF_ERROR(Check(sqlite3_open_v2(
      path_.c_str(), &connection_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | flags, nullptr)));
  sqlite3_busy_timeout(connection_, 1000);
  // Closing folds the log into the file, which must not happen to one that is refused.
  sqlite3_db_config(connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  KDYNO_ASSIGN_OR_RETURN(const int64_t tables, QueryInt("SELECT count(*) FROM sqlite_schema"));
  if (tables == 0) return 0;
  KDYNO_ASSIGN_OR_RETURN(const int64_t application_id, QueryInt("PRAGMA application_id"));
  KDYNO_ASSIGN_OR_RETURN(const int64_t version, QueryInt("PRAGMA user_version"));
  if (application_id != schema.application_id || version < 1) {
    return absl::FailedPreconditionError(
        absl::StrCat(path_.native(), " is not kdyno's ", path_.filename().native(),
                     ": move it away, or choose another data folder with --data"));
  }
  if (version > schema.version) {
    return absl::FailedPreconditionError(
        absl::StrCat(path_.native(), " has format version ", version,
                     ", from a newer kdyno, and this one reads ", schema.version,
                     ": upgrade kdyno, or choose another data folder with --data"));
  }
  return version;
}

absl::Status Database::ScanIfSmall() {
  KDYNO_ASSIGN_OR_RETURN(
      const int64_t bytes,
      QueryInt("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"));
  if (bytes > kMaxBytesToScan) return absl::OkStatus();
  return Query("PRAGMA quick_check(1)", {}, [&](const Row& row) {
    return row.Bytes(0) == "ok" ? absl::OkStatus() : Damaged("it fails SQLite's check");
  });
}

absl::Status Database::Upgrade(int64_t version, const Schema& schema) {
  KDYNO_RET_CHECK(std::ssize(schema.migrations) == schema.version - 1);
  const std::string script = absl::StrCat(
      version == 0 ? schema.statements : absl::StrJoin(schema.migrations.subspan(version - 1), ""),
      "PRAGMA application_id = ", schema.application_id,
      "; PRAGMA user_version = ", schema.version);
  return Transact([&] { return RunScript(script.c_str()); });
}

absl::Status Database::CopyTo(const std::filesystem::path& path) {
  return Execute("VACUUM INTO ?", {path.native()});
}

absl::StatusOr<int64_t> Database::UsedBytes() {
  return QueryInt(
      "SELECT (page_count - freelist_count) * page_size "
      "FROM pragma_page_count, pragma_freelist_count, pragma_page_size");
}

absl::Status Database::Execute(const char* sql, Values values) {
  return Query(sql, values, [](const Row&) { return absl::OkStatus(); });
}

absl::Status Database::Query(const char* sql, Values values,
                             absl::FunctionRef<absl::Status(const Row&)> on_row) {
  sqlite3_stmt* statement = statements_[sql];
  if (statement == nullptr) {
    KDYNO_RETURN_IF_ERROR(Check(
        sqlite3_prepare_v3(connection_, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr)));
    statements_[sql] = statement;
  }
  const absl::Cleanup reset = [&] { sqlite3_reset(statement); };
  int index = 0;
  for (const Value& value : values) KDYNO_RETURN_IF_ERROR(Check(Bind(statement, ++index, value)));
  while (true) {
    if (const int code = sqlite3_step(statement); code != SQLITE_ROW) return Check(code);
    KDYNO_RETURN_IF_ERROR(on_row(Row(statement)));
  }
}

absl::StatusOr<int64_t> Database::QueryInt(const char* sql, Values values) {
  std::optional<int64_t> number;
  KDYNO_RETURN_IF_ERROR(Query(sql, values, [&](const Row& row) {
    number = row.Int64(0);
    return absl::OkStatus();
  }));
  if (!number) return absl::NotFoundError("no such row");
  return *number;
}

absl::Status Database::Transact(absl::FunctionRef<absl::Status()> body) {
  KDYNO_RETURN_IF_ERROR(Execute("BEGIN IMMEDIATE"));
  absl::Status status = body();
  if (status.ok()) status = Execute("COMMIT");
  // After some errors SQLite has rolled back by itself.
  if (sqlite3_get_autocommit(connection_) == 0) Execute("ROLLBACK").IgnoreError();
  return status;
}

absl::Status Database::RunScript(const char* statements) {
  return Check(sqlite3_exec(connection_, statements, nullptr, nullptr, nullptr));
}

absl::Status Database::Damaged(std::string_view what) const {
  return absl::DataLossError(absl::StrCat(path_.native(), " is damaged (", what,
                                          "): restore it from a backup, or move it away along "
                                          "with its -wal file to start afresh"));
}

absl::Status Database::Check(int code) const {
  switch (code) {
    case SQLITE_OK:
    case SQLITE_DONE:
      return absl::OkStatus();
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return Damaged(sqlite3_errmsg(connection_));
    case SQLITE_FULL:
      return absl::ResourceExhaustedError(
          absl::StrCat("cannot write ", path_.native(), ": the disk is full; free some space"));
    default:
      return absl::InternalError(
          absl::StrCat("cannot use ", path_.native(), ": ", sqlite3_errmsg(connection_),
                       "; check the data folder's disk, free space and permissions"));
  }
}

}  // namespace kdyno
