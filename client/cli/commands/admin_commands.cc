#include "client/cli/commands/admin_commands.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cli/inputs/settings.h"
#include "client/cli/output/json.h"
#include "client/cli/output/table.h"
#include "client/cli/output/terminal.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

constexpr std::chrono::milliseconds kDrainPoll(50);

std::string NameOf(v1::TokenRole role) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::TokenRole_Name(role), "TOKEN_ROLE_"));
}

void Report(const Session& session, const char* key, const std::string& name, const char* event) {
  Print(session.options().json ? JsonObject().Add(key, name).Add("event", event).Line()
                               : absl::StrCat(event, " ", name, "\n"));
}

absl::StatusOr<bool> IsDraining(Session& session, const std::string& name) {
  KDYNO_ASSIGN_OR_RETURN(const auto listing,
                         session.Call<v1::ListWorkersResponse>(v1::ListWorkersRequest()));
  for (const v1::Worker& worker : listing.workers()) {
    if (worker.info().name() != name) continue;
    if (worker.paused().empty()) return absl::AbortedError(name + " was resumed meanwhile");
    return worker.leased() > 0;
  }
  return false;
}

// `word` is a token's id, or else a user.
std::vector<std::string> TokensNamed(const std::string& word,
                                     const v1::ListUsersResponse& listing) {
  std::vector<std::string> ids;
  for (const v1::User& user : listing.users()) {
    for (const v1::Token& token : user.tokens()) {
      if (absl::EqualsIgnoreCase(token.id(), word)) return {token.id()};
      if (absl::EqualsIgnoreCase(user.name(), word)) ids.push_back(token.id());
    }
  }
  return ids;
}

}  // namespace

absl::StatusOr<ExitStatus> DrainCommand(Session& session) {
  for (const std::string& name : session.options().operands) {
    v1::DrainWorkerRequest request;
    request.set_name(ToValidUtf8(name));
    KDYNO_RETURN_IF_ERROR(session.Call<v1::DrainWorkerResponse>(request).status());
  }
  for (const std::string& name : session.options().operands) {
    while (true) {
      KDYNO_ASSIGN_OR_RETURN(const bool is_draining, IsDraining(session, name));
      if (!is_draining) break;
      KDYNO_RETURN_IF_ERROR(Pause(kDrainPoll, session.stop()));
    }
    Report(session, "worker", name, "drained");
  }
  return ExitStatus::kSuccess;
}

absl::StatusOr<ExitStatus> ResumeCommand(Session& session) {
  for (const std::string& name : session.options().operands) {
    v1::ResumeWorkerRequest request;
    request.set_name(ToValidUtf8(name));
    KDYNO_RETURN_IF_ERROR(session.Call<v1::ResumeWorkerResponse>(request).status());
    Report(session, "worker", name, "resumed");
  }
  return ExitStatus::kSuccess;
}

absl::StatusOr<ExitStatus> ListUsersCommand(Session& session) {
  KDYNO_ASSIGN_OR_RETURN(const auto listing,
                         session.Call<v1::ListUsersResponse>(v1::ListUsersRequest()));
  Table table({"user", ">share", ">queued", ">of", ">last 24 h", ">of", "tokens"});
  std::string lines;
  for (const v1::User& user : listing.users()) {
    std::vector<std::string> valid;
    std::vector<JsonObject> tokens;
    for (const v1::Token& token : user.tokens()) {
      if (!token.revoked())
        valid.push_back(absl::StrCat(token.id(), " (", NameOf(token.role()), ")"));
      tokens.push_back(JsonObject()
                           .Add("id", token.id())
                           .Add("role", NameOf(token.role()))
                           .Add("revoked", token.revoked()));
    }
    const v1::Allowance& allowance = user.allowance();
    const auto time = [](double seconds) { return seconds > 0 ? FormatSeconds(seconds) : "-"; };
    table.AddRow({user.name(), absl::StrCat(allowance.share()), absl::StrCat(user.queued()),
                  absl::StrCat(allowance.max_queued()), time(user.device_seconds()),
                  time(allowance.daily_device_s()), absl::StrJoin(valid, ", ")});
    lines += JsonObject()
                 .Add("user", user.name())
                 .Add("share", allowance.share())
                 .Add("queued", user.queued())
                 .Add("max_queued", allowance.max_queued())
                 .Add("device_seconds", user.device_seconds())
                 .Add("daily_device_s", allowance.daily_device_s())
                 .Add("tokens", tokens)
                 .Line();
  }
  if (lines.empty() && !session.options().json) {
    Say("there are no users, so whoever can connect is an admin: see `kdyno init --help`");
  } else {
    Print(session.options().json ? lines : table.ToString());
  }
  return ExitStatus::kSuccess;
}

absl::StatusOr<ExitStatus> GrantCommand(Session& session) {
  const Options& options = session.options();
  v1::TokenRole role;
  if (!v1::TokenRole_Parse("TOKEN_ROLE_" + absl::AsciiStrToUpper(options.access.role), &role)) {
    return absl::InvalidArgumentError("--role: give client, worker, admin or monitor");
  }
  for (const std::string& user : options.operands) {
    v1::GrantTokenRequest request;
    request.set_user(ToValidUtf8(user));
    request.set_role(role);
    KDYNO_ASSIGN_OR_RETURN(const auto granted, session.Call<v1::GrantTokenResponse>(request));
    Print(options.json ? JsonObject()
                             .Add("user", absl::AsciiStrToLower(user))
                             .Add("id", granted.token().id())
                             .Add("role", NameOf(role))
                             .Add("token", granted.secret())
                             .Line()
                       : granted.secret() + "\n");
  }
  return ExitStatus::kSuccess;
}

absl::StatusOr<ExitStatus> RevokeCommand(Session& session) {
  KDYNO_ASSIGN_OR_RETURN(const auto listing,
                         session.Call<v1::ListUsersResponse>(v1::ListUsersRequest()));
  std::vector<std::string> ids;
  for (const std::string& word : session.options().operands) {
    const std::vector<std::string> named = TokensNamed(word, listing);
    // It is not quoted, in case it is a secret.
    if (named.empty()) return absl::NotFoundError("no such token or user: see `kdyno access list`");
    ids.insert(ids.end(), named.begin(), named.end());
  }
  for (const std::string& id : ids) {
    v1::RevokeTokenRequest request;
    request.set_id(id);
    KDYNO_RETURN_IF_ERROR(session.Call<v1::RevokeTokenResponse>(request).status());
    Report(session, "id", id, "revoked");
  }
  return ExitStatus::kSuccess;
}

absl::StatusOr<ExitStatus> SetAllowanceCommand(Session& session) {
  const AccessOptions& options = session.options().access;
  v1::SetAllowanceRequest request;
  v1::Allowance& allowance = *request.mutable_allowance();
  if (options.share) allowance.set_share(*options.share);
  if (options.max_queued) allowance.set_max_queued(*options.max_queued);
  if (options.daily_time) {
    KDYNO_ASSIGN_OR_RETURN(const double seconds, ParseSeconds("--daily", *options.daily_time));
    allowance.set_daily_device_s(seconds);
  }
  if (allowance.ByteSizeLong() == 0)
    return absl::InvalidArgumentError("give --share, --max-queued or --daily");
  for (const std::string& user : session.options().operands) {
    request.set_user(ToValidUtf8(user));
    KDYNO_RETURN_IF_ERROR(session.Call<v1::SetAllowanceResponse>(request).status());
    Report(session, "user", user, "changed");
  }
  return ExitStatus::kSuccess;
}

}  // namespace kdyno
