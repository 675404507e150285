#include "server/rpc/gate.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/retry_delay.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

constexpr double kBurstSeconds = 10;

absl::Status CheckRole(v1::TokenRole role, Gate::Need need) {
  using enum Gate::Need;
  const auto denied = [](std::string_view wanted) {
    return absl::PermissionDeniedError(absl::StrCat("this needs the token of ", wanted));
  };
  if (need == kAdmin && role != v1::TOKEN_ROLE_ADMIN) return denied("an admin");
  if (need == kWorker && role != v1::TOKEN_ROLE_WORKER) return denied("a worker");
  if (need == kMonitor) {
    const bool may = role == v1::TOKEN_ROLE_MONITOR || role == v1::TOKEN_ROLE_ADMIN;
    return may ? absl::OkStatus() : denied("a monitor or an admin");
  }
  if (role == v1::TOKEN_ROLE_MONITOR) return denied("a client, and not a monitor's");
  if (need == kClient && role == v1::TOKEN_ROLE_WORKER)
    return denied("a client, and not a worker's");
  return absl::OkStatus();
}

}  // namespace

std::string BearerSecret(std::string_view authorization) {
  constexpr std::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) return "";
  return std::string(authorization.substr(kScheme.size()));
}

absl::StatusOr<Gate::Pass> Gate::Identify(const Visitor& visitor, Need need) const {
  if (visitor.is_local || !access_.has_tokens()) return Pass{.caller = {.is_admin = true}};
  if (visitor.secret.empty()) {
    return absl::UnauthenticatedError("a token is needed: put yours in KDYNO_TOKEN");
  }
  const std::optional<AccessStore::Holder> holder = access_.Find(visitor.secret);
  if (!holder || holder->token.revoked()) {
    return absl::UnauthenticatedError(
        absl::StrCat("the token is ", holder ? "revoked" : "unknown here",
                     ": ask an admin to `kdyno access grant` another"));
  }
  const v1::TokenRole role = holder->token.role();
  KDYNO_RETURN_IF_ERROR(CheckRole(role, need));
  return Pass{.caller = {.user = holder->user, .is_admin = role == v1::TOKEN_ROLE_ADMIN},
              .is_worker = role == v1::TOKEN_ROLE_WORKER};
}

absl::StatusOr<Gate::Pass> Gate::Admit(const Visitor& visitor, Need need) {
  KDYNO_ASSIGN_OR_RETURN(Pass pass, Identify(visitor, need));
  pass.check = [=, this] { return Identify(visitor, need).status(); };
  // A thousand workers may share a token, and call only as they are given work. Without tokens,
  // one caller cannot be told from another.
  if (pass.is_worker || pass.caller.user.empty()) return pass;
  KDYNO_RETURN_IF_ERROR(Count(pass.caller.user));
  pass.place = {nullptr, [this, user = pass.caller.user](void*) {
                  const MutexLock lock(mutex_);
                  --traffic_[user].open;
                }};
  return pass;
}

absl::Status Gate::Count(const std::string& user) {
  const TimePoint now = options_.now();
  const MutexLock lock(mutex_);
  Traffic& traffic = traffic_[user];
  if (traffic.open >= options_.open_calls) {
    return WithRetryDelay(absl::ResourceExhaustedError(
                              absl::StrCat("a user may have ", options_.open_calls, " calls open")),
                          std::chrono::seconds(1));
  }
  const TimePoint paid_until =
      After(std::max(traffic.paid_until, now), 1 / options_.calls_per_second);
  if (const auto excess = paid_until - After(now, kBurstSeconds); excess.count() > 0) {
    return WithRetryDelay(absl::ResourceExhaustedError(absl::StrCat(
                              "a user may make ", options_.calls_per_second, " calls a second")),
                          std::chrono::ceil<std::chrono::milliseconds>(excess));
  }
  traffic.paid_until = paid_until;
  ++traffic.open;
  return absl::OkStatus();
}

}  // namespace kdyno
