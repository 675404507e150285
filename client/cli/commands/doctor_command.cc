#include "client/cli/commands/doctor_command.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/cli/output/json.h"
#include "client/cli/output/table.h"
#include "client/cli/output/terminal.h"
#include "client/doctor/coordinator.h"
#include "client/doctor/devices.h"
#include "client/doctor/governor.h"
#include "client/doctor/kernels.h"
#include "client/doctor/private_farm.h"
#include "core/base/cpus.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// By Finding::Level.
constexpr const char* kLevelNames[] = {"ok", "skipped", "warning", "failed"};

std::string TextOf(std::string_view check, const Finding& finding) {
  const std::string start = absl::StrFormat("%-9s%-13s", kLevelNames[finding.level], check);
  std::string words = Printable(absl::StripAsciiWhitespace(finding.message));
  if (!finding.remedy.empty()) absl::StrAppend(&words, "\n-> ", Printable(finding.remedy));
  const std::string next_line = "\n" + std::string(start.size(), ' ');
  return absl::StrCat(start, absl::StrReplaceAll(words, {{"\n", next_line}}), "\n");
}

// Prints findings as they come.
class Checklist {
 public:
  explicit Checklist(const Session& session) : session_(session) {}

  void Add(std::string_view check, const Finding& finding,
           ExitStatus if_failed = ExitStatus::kCheckFailed) {
    // What was cut short has found nothing.
    if (session_.stop().stop_requested()) return;
    Print(session_.options().json ? JsonObject()
                                        .Add("check", check)
                                        .Add("status", kLevelNames[finding.level])
                                        .Add("message", finding.message)
                                        .Add("remedy", finding.remedy)
                                        .Line()
                                  : TextOf(check, finding));
    if (finding.level == Finding::kFailed) status_ = std::max(status_, if_failed);
  }

  ExitStatus status() const { return status_; }

 private:
  const Session& session_;
  ExitStatus status_ = ExitStatus::kSuccess;
};

void CheckThisMachine(bool only_measures, const std::stop_token& stop, Checklist& list) {
  const absl::StatusOr<PrivateFarm> farm = PrivateFarm::Start(stop);
  KernelFindings kernels = CheckKernels(farm, stop);
  // A worker builds nothing.
  for (Finding* builder : {&kernels.compiler, &kernels.generator}) {
    if (only_measures) builder->level = std::min(builder->level, Finding::kWarning);
  }
  list.Add("compiler", kernels.compiler);
  list.Add("generator", kernels.generator);
  list.Add("sandbox", kernels.sandbox);
  list.Add("governor", CheckGovernor(AllowedCpus()));
  list.Add("noise", kernels.noise);
  const bool has_worker = farm.ok() && farm->WorkersFor("llvm").ok();
  const Finding blocked = {Finding::kSkipped, "no worker starts"};
  list.Add("gpu", has_worker ? CheckGpu(*farm, stop) : blocked);
  list.Add("qemu", has_worker ? CheckQemu(*farm) : blocked);
}

}  // namespace

absl::StatusOr<ExitStatus> DoctorCommand(const Session& session) {
  // First, so that a wrong call prints no checks.
  KDYNO_ASSIGN_OR_RETURN(const FarmFindings farm,
                         CheckFarm(session.NamedCoordinator(), session.stop()));
  Checklist list(session);
  CheckThisMachine(farm.has_workers_token, session.stop(), list);
  list.Add("coordinator", farm.coordinator, ExitStatus::kNoCoordinator);
  list.Add("certificate", farm.certificate, ExitStatus::kNoCoordinator);
  list.Add("token", farm.token, ExitStatus::kNoCoordinator);
  list.Add("workers", farm.workers, ExitStatus::kNoCoordinator);
  if (session.stop().stop_requested()) return Interrupted();
  return list.status();
}

}  // namespace kdyno
