#include "server/store/access_store.h"

#include <openssl/rand.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "core/base/digest.h"
#include "core/base/status_macros.h"
#include "google/protobuf/util/time_util.h"
#include "server/store/access_schema.h"

namespace kdyno {
namespace {

constexpr size_t kLongestName = 64;
constexpr size_t kIdDigits = 12;
constexpr char kAddUser[] = "INSERT INTO users VALUES (?, x'') ON CONFLICT DO NOTHING";

absl::StatusOr<std::string> CanonicalName(std::string_view name) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '@' || c == '-';
  };
  if (name.empty() || name.size() > kLongestName || !std::ranges::all_of(name, is_plain)) {
    return absl::InvalidArgumentError(
        absl::StrCat("a user's name has 1 to ", kLongestName, " letters, digits and ._@-"));
  }
  return absl::AsciiStrToLower(name);
}

// It has too many bits to guess, so a fast hash of it is safe to store.
absl::StatusOr<std::string> NewSecret() {
  std::string bytes(32, '\0');
  KDYNO_RET_CHECK(RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size()) == 1);
  return "kdyno_" + absl::WebSafeBase64Escape(bytes);
}

v1::Token NewToken(const std::string& digest, v1::TokenRole role) {
  v1::Token token;
  token.set_id(digest.substr(0, kIdDigits));
  token.set_role(role);
  *token.mutable_create_time() = google::protobuf::util::TimeUtil::GetCurrentTime();
  return token;
}

v1::Allowance WithDefaults(const v1::Allowance& own) {
  v1::Allowance allowance;
  allowance.set_share(1);
  allowance.set_max_queued(1'000'000);
  allowance.set_daily_device_s(0);
  allowance.MergeFrom(own);
  return allowance;
}

absl::Status Check(const v1::Allowance& allowance) {
  if (!(allowance.share() >= 0.001 && allowance.share() <= 1000)) {
    return absl::InvalidArgumentError("a share is from 0.001 to 1000");
  }
  if (allowance.max_queued() < 1) return absl::InvalidArgumentError("max_queued is 1 or more");
  if (!std::isfinite(allowance.daily_device_s()) || allowance.daily_device_s() < 0) {
    return absl::InvalidArgumentError("a daily time is positive, or 0 for no limit");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<AccessStore>> AccessStore::Open(
    const std::filesystem::path& data_folder) {
  KDYNO_ASSIGN_OR_RETURN(auto database, Database::Open(data_folder / "access.db", kAccessSchema));
  std::unique_ptr<AccessStore> store(new AccessStore(std::move(database)));
  KDYNO_RETURN_IF_ERROR(store->Load());
  return store;
}

absl::Status AccessStore::Load() {
  const MutexLock lock(mutex_);
  return database_->Query(
      "SELECT name, allowance, digest, token FROM users LEFT JOIN tokens ON user = name", {},
      [&](const Row& row) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        const std::string user(row.Bytes(0));
        bool parses = users_[user].ParseFromString(row.Bytes(1));
        if (!row.IsNull(2)) {
          Holder& holder = tokens_[std::string(row.Bytes(2))];
          holder.user = user;
          parses &= holder.token.ParseFromString(row.Bytes(3));
        }
        return parses ? absl::OkStatus() : database_->Damaged("a user or a token does not parse");
      });
}

absl::Status AccessStore::Save(const std::string& digest, const Holder& holder) {
  Database& database = *database_;
  KDYNO_RETURN_IF_ERROR(database.Transact([&]() -> absl::Status {
    KDYNO_RETURN_IF_ERROR(database.Execute(kAddUser, {holder.user}));
    return database.Execute("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?)",
                            {digest, holder.user, Blob{holder.token.SerializeAsString()}});
  }));
  users_.try_emplace(holder.user);
  tokens_[digest] = holder;
  return absl::OkStatus();
}

absl::StatusOr<v1::GrantTokenResponse> AccessStore::Grant(std::string_view user,
                                                          v1::TokenRole role) {
  KDYNO_ASSIGN_OR_RETURN(const std::string name, CanonicalName(user));
  if (role == v1::TOKEN_ROLE_UNSPECIFIED || !v1::TokenRole_IsValid(role)) {
    return absl::InvalidArgumentError("give a role: client, worker, admin or monitor");
  }
  v1::GrantTokenResponse response;
  KDYNO_ASSIGN_OR_RETURN(*response.mutable_secret(), NewSecret());
  const std::string digest = DigestOf(response.secret());
  *response.mutable_token() = NewToken(digest, role);
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(Save(digest, {name, response.token()}));
  return response;
}

absl::Status AccessStore::Accept(std::string_view secret, const std::string& user,
                                 v1::TokenRole role) {
  const std::string digest = DigestOf(secret);
  const MutexLock lock(mutex_);
  if (const auto known = tokens_.find(digest); known != tokens_.end()) {
    const v1::Token& token = known->second.token;
    if (token.role() == role && !token.revoked()) return absl::OkStatus();
    return absl::AlreadyExistsError(
        absl::StrCat("its secret ", token.revoked() ? "was revoked" : "is also another role's",
                     ": make a new one"));
  }
  if (!users_.contains(user)) KDYNO_RETURN_IF_ERROR(database_->Execute(kAddUser, {user}));
  users_.try_emplace(user);
  tokens_[digest] = {user, NewToken(digest, role), /*is_stored=*/false};
  return absl::OkStatus();
}

absl::Status AccessStore::Revoke(std::string_view id) {
  const MutexLock lock(mutex_);
  for (auto [digest, holder] : tokens_) {
    if (holder.token.id() != id) continue;
    if (!holder.is_stored) {
      return absl::InvalidArgumentError(absl::StrCat(
          "token ", id,
          " comes from `serve --tokens`: change its file, and restart the coordinator"));
    }
    holder.token.set_revoked(true);
    return Save(digest, holder);
  }
  // It is not quoted, in case it is a secret.
  return absl::NotFoundError("no token has that id: `kdyno access list` shows the ids");
}

absl::Status AccessStore::SetAllowance(std::string_view user, const v1::Allowance& changes) {
  KDYNO_ASSIGN_OR_RETURN(const std::string name, CanonicalName(user));
  const MutexLock lock(mutex_);
  const auto found = users_.find(name);
  if (found == users_.end()) {
    return absl::NotFoundError(
        absl::StrCat("there is no user '", name, "': `kdyno access grant` makes one"));
  }
  v1::Allowance changed = found->second;
  changed.MergeFrom(changes);
  KDYNO_RETURN_IF_ERROR(Check(WithDefaults(changed)));
  KDYNO_RETURN_IF_ERROR(database_->Execute("UPDATE users SET allowance = ? WHERE name = ?",
                                           {Blob{changed.SerializeAsString()}, name}));
  found->second = std::move(changed);
  return absl::OkStatus();
}

bool AccessStore::has_tokens() const {
  const MutexLock lock(mutex_);
  return !users_.empty();
}

std::optional<AccessStore::Holder> AccessStore::Find(std::string_view secret) const {
  const std::string digest = DigestOf(secret);
  const MutexLock lock(mutex_);
  const auto found = tokens_.find(digest);
  return found == tokens_.end() ? std::nullopt : std::optional(found->second);
}

v1::Allowance AccessStore::AllowanceOf(const std::string& user) const {
  const MutexLock lock(mutex_);
  if (const auto found = users_.find(user); found != users_.end())
    return WithDefaults(found->second);
  v1::Allowance endless;
  endless.set_max_queued(INT64_MAX);
  return WithDefaults(endless);
}

std::vector<v1::User> AccessStore::Users() const {
  const MutexLock lock(mutex_);
  std::vector<v1::User> users;
  for (const auto& [name, allowance] : users_) {
    v1::User& user = users.emplace_back();
    user.set_name(name);
    *user.mutable_allowance() = WithDefaults(allowance);
    for (const auto& [digest, holder] : tokens_) {
      if (holder.user == name) *user.add_tokens() = holder.token;
    }
  }
  return users;
}

}  // namespace kdyno
