#include "worker/measure/machine.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/cpus.h"
#include "core/base/logging.h"
#include "core/base/status_macros.h"

namespace kdyno {

absl::StatusOr<std::vector<int>> ChooseCpus(std::vector<int> requested) {
  const std::vector<int> allowed = AllowedCpus();
  for (const int cpu : requested) {
    if (std::ranges::find(allowed, cpu) == allowed.end()) {
      return absl::InvalidArgumentError(absl::StrCat("--cpus names CPU ", cpu,
                                                     ", but this process may use only ",
                                                     absl::StrJoin(allowed, ",")));
    }
  }
  if (requested.empty()) requested = OnePerCore(allowed);
  // The first CPU serves the most interrupts, so it comes last.
  std::ranges::reverse(requested);
  return requested;
}

absl::Status AllowUnconfined(const std::string& cause, bool allowed) {
  if (!allowed) {
    return absl::FailedPreconditionError(
        cause + ". If you trust everybody who can reach the coordinator, pass --allow-unconfined");
  }
  Log({LogLevel::kWarning, "unconfined", cause});
  return absl::OkStatus();
}

absl::StatusOr<bool> CheckProtections(const Protections& protections, bool allow_unconfined) {
  std::vector<std::string> gaps;
  if (!protections.landlock) {
    gaps.emplace_back(
        "Landlock (Linux 5.13 or later, with it enabled), so kernels can read and write the "
        "worker's files");
  }
  if (!protections.seccomp)
    gaps.emplace_back("seccomp filters, so kernels can use the network and start processes");
  if (gaps.empty()) return true;
  KDYNO_RETURN_IF_ERROR(AllowUnconfined("this host lacks " + absl::StrJoin(gaps, "; and it lacks "),
                                        allow_unconfined));
  return false;
}

}  // namespace kdyno
