#ifndef KDYNO_SERVER_STORE_ACCESS_STORE_H_
#define KDYNO_SERVER_STORE_ACCESS_STORE_H_

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "kdyno/v1/admin.pb.h"
#include "server/store/database.h"

namespace kdyno {

// Users and their tokens, as admin.proto describes them. Each write is one durable commit, and
// reads are from memory. Thread-safe.
class AccessStore {
 public:
  static absl::StatusOr<std::unique_ptr<AccessStore>> Open(
      const std::filesystem::path& data_folder);

  absl::StatusOr<v1::GrantTokenResponse> Grant(std::string_view user, v1::TokenRole role);
  // Makes a secret from elsewhere a token for as long as this object lives. Only its user is
  // stored.
  absl::Status Accept(std::string_view secret, const std::string& user, v1::TokenRole role);
  absl::Status Revoke(std::string_view id);
  absl::Status SetAllowance(std::string_view user, const v1::Allowance& changes);

  // Whether it has ever had any, so that losing the last does not let everybody in.
  bool has_tokens() const;

  struct Holder {
    std::string user;
    v1::Token token;
    bool is_stored = true;
  };
  std::optional<Holder> Find(std::string_view secret) const;

  // With its defaults filled in. Somebody with no token has no limit.
  v1::Allowance AllowanceOf(const std::string& user) const;

  // Without what they have used.
  std::vector<v1::User> Users() const;

 private:
  explicit AccessStore(std::unique_ptr<Database> database) : database_(std::move(database)) {}

  absl::Status Load();
  absl::Status Save(const std::string& digest, const Holder& holder)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  const std::unique_ptr<Database> database_ ABSL_PT_GUARDED_BY(mutex_);
  std::map<std::string, v1::Allowance> users_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Holder> tokens_ ABSL_GUARDED_BY(mutex_);  // By digest.
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_STORE_ACCESS_STORE_H_
