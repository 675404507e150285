#include "server/init.h"

#include <unistd.h>

#include <algorithm>
#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "core/base/json_line.h"
#include "core/base/status_macros.h"
#include "server/rpc/certificates.h"
#include "server/store/access_store.h"
#include "server/store/data_files.h"
#include "server/store/folder_lock.h"

namespace kdyno {
namespace {

constexpr std::string_view kFirstTokens = R"(
These tokens are shown only now:
  admin    $0
  workers  $1
)";

constexpr std::string_view kNextSteps = R"(
Start the coordinator:
  kdyno serve --listen 0.0.0.0:50051$1
Give each user a token:
  kdyno access grant NAME$1
Copy ca.crt to each worker's and user's machine, and there:
  export KDYNO_COORDINATOR=$0:50051 KDYNO_CA=ca.crt KDYNO_TOKEN=...
)";

std::vector<std::string> OwnNames() {
  std::vector<std::string> names = {"localhost", "127.0.0.1", "::1"};
  char name[HOST_NAME_MAX + 1] = {};
  if (gethostname(name, HOST_NAME_MAX) == 0 && absl::ascii_isalnum(name[0])) {
    names.emplace(names.begin(), name);
  }
  return names;
}

std::string ShellWord(const std::string& text) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("/._-", c);
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}), "'");
}

}  // namespace

absl::StatusOr<std::string> InitializeFarm(const std::filesystem::path& data_folder,
                                           const CoordinatorFlags& flags) {
  KDYNO_ASSIGN_OR_RETURN(const FolderLock lock, FolderLock::Acquire(data_folder));
  KDYNO_RETURN_IF_ERROR(CheckFormats(data_folder));
  std::vector<std::string> hosts =
      flags.hosts.empty() ? CertifiedHosts(data_folder / "tls") : flags.hosts;
  for (const std::string& own : OwnNames()) {
    if (std::ranges::count(hosts, own) == 0) hosts.push_back(own);
  }
  KDYNO_RETURN_IF_ERROR(IssueCertificate(data_folder / "tls", hosts));

  const std::string ca = data_folder / "tls/ca.crt";
  std::map<std::string, std::string> fields = {{"ca", ca}};
  std::string text = absl::StrCat("The certificate is for ", absl::StrJoin(hosts, ", "),
                                  ".\nIts authority is ", ca, ".\n");
  KDYNO_ASSIGN_OR_RETURN(const auto access, AccessStore::Open(data_folder));
  // `serve --tokens` leaves users, but stores none of their tokens.
  if (std::ranges::all_of(access->Users(), [](auto& user) { return user.tokens().empty(); })) {
    KDYNO_ASSIGN_OR_RETURN(const auto admin, access->Grant("admin", v1::TOKEN_ROLE_ADMIN));
    KDYNO_ASSIGN_OR_RETURN(const auto workers, access->Grant("workers", v1::TOKEN_ROLE_WORKER));
    fields.insert({{"admin_token", admin.secret()}, {"worker_token", workers.secret()}});
    absl::SubstituteAndAppend(&text, kFirstTokens, admin.secret(), workers.secret());
  }
  if (flags.json) return JsonLine(fields);
  const std::string data_flag = flags.data.empty() ? "" : " --data " + ShellWord(data_folder);
  return text + absl::Substitute(kNextSteps, hosts[0], data_flag);
}

}  // namespace kdyno
