#ifndef KDYNO_SERVER_STORE_DATABASE_H_
#define KDYNO_SERVER_STORE_DATABASE_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

struct sqlite3;
struct sqlite3_stmt;

namespace kdyno {

struct Blob {
  std::string_view bytes;
};

// A row of a query, valid only during the call that receives it.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  bool IsNull(int column) const;
  int Int(int column) const;
  int64_t Int64(int column) const;
  double Double(int column) const;
  std::string_view Bytes(int column) const;  // Text or a blob.

 private:
  sqlite3_stmt* statement_;
};

// One SQLite file, whose commits are durable. Not thread-safe.
//
// Errors name the file: DataLoss for damage, ResourceExhausted for a full disk.
class Database {
 public:
  struct Schema {
    int32_t application_id;
    int version;
    const char* statements;  // Run once, on an empty file.
    // One for each earlier version, which it takes to the next.
    std::span<const char* const> migrations = {};
    int page_bytes = 4096;
  };

  using Value = std::variant<std::nullptr_t, int64_t, double, std::string_view, Blob>;
  using Values = std::initializer_list<Value>;

  // Creates the file if it is missing, and migrates an older one in one commit. Refuses a newer,
  // foreign or damaged one, and leaves it as it is.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::filesystem::path& path,
                                                        const Schema& schema);

  // Changes nothing, and may be used beside a coordinator. Refuses a newer or foreign file.
  static absl::StatusOr<std::unique_ptr<Database>> OpenToRead(const std::filesystem::path& path,
                                                              const Schema& schema);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // `sql` must be a literal: it is compiled once and kept under its address.
  absl::Status Execute(const char* sql, Values values = {});
  absl::Status Query(const char* sql, Values values,
                     absl::FunctionRef<absl::Status(const Row&)> on_row);

  // The first column of the last row, or NotFound if there is no row.
  absl::StatusOr<int64_t> QueryInt(const char* sql, Values values = {});

  // Commits all that `body` does, or none of it.
  absl::Status Transact(absl::FunctionRef<absl::Status()> body);

  // Writes all that is committed to a new file. It is not synced.
  absl::Status CopyTo(const std::filesystem::path& path);

  // Without the free pages, which later rows take.
  absl::StatusOr<int64_t> UsedBytes();

  // The error for damage that a caller has found.
  absl::Status Damaged(std::string_view what) const;

 private:
  explicit Database(std::filesystem::path path);

  absl::Status Check(int code) const;
  absl::Status RunScript(const char* statements);
  // Returns the file's version, or 0 if it is empty.
  absl::StatusOr<int64_t> Connect(const Schema& schema, int flags);
  absl::Status ScanIfSmall();
  absl::Status Upgrade(int64_t version, const Schema& schema);

  const std::filesystem::path path_;
  sqlite3* connection_ = nullptr;
  absl::flat_hash_map<const void*, sqlite3_stmt*> statements_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_STORE_DATABASE_H_
