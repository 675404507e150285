#include "client/doctor/trial_build.h"

#include <chrono>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/build/builder.h"
#include "client/build/schedule_builder.h"
#include "client/doctor/deadline.h"
#include "core/base/core_lease.h"
#include "core/base/cpus.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

constexpr std::chrono::seconds kCorePatience(5);
constexpr std::chrono::seconds kBuildPatience(20);

absl::StatusOr<v1::Kernel> Only(const absl::StatusOr<std::vector<v1::Kernel>>& kernels) {
  if (absl::IsCancelled(kernels.status())) {
    return absl::DeadlineExceededError(
        absl::StrCat("a small kernel did not build within ", kBuildPatience.count(), " s"));
  }
  KDYNO_RETURN_IF_ERROR(kernels.status());
  const std::string& error = kernels->front().build().error();
  if (!error.empty()) return absl::InvalidArgumentError(error);
  return kernels->front();
}

}  // namespace

bool SomeCoreIsFree(const std::stop_token& stop) {
  const CoreLease::Options options = {.patience = kCorePatience,
                                      .give_up = [&] { return stop.stop_requested(); }};
  return CoreLease::Acquire(OnePerCore(AllowedCpus()), 1, options).exclusive();
}

absl::StatusOr<v1::Kernel> TryToCompile(std::string_view file_name, std::string_view source,
                                        const Target& target, Artifacts& artifacts,
                                        const std::stop_token& stop) {
  KDYNO_ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Create());
  const BuildJob job = {.file = folder.path() / file_name};
  KDYNO_RETURN_IF_ERROR(WriteFile(job.file, source));
  const Deadline deadline(kBuildPatience, stop);
  return Only(BuildKernels({&job, 1}, target, {}, artifacts, deadline.token()));
}

absl::StatusOr<v1::Kernel> TryToGenerate(const std::string& workload, const Target& target,
                                         Artifacts& artifacts, const std::stop_token& stop) {
  ScheduleJob job = v1::CompileRequest();
  job->mutable_workload()->set_spelling(workload);
  const Deadline deadline(kBuildPatience, stop);
  return Only(BuildSchedules({&job, 1}, target, {}, artifacts, deadline.token()));
}

}  // namespace kdyno
