#include "client/cli/commands/prepare.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/build/builder.h"
#include "client/cli/commands/build_target.h"
#include "client/cli/inputs/expression.h"
#include "client/cli/inputs/launch.h"
#include "client/cli/inputs/schedules.h"
#include "client/cli/inputs/settings.h"
#include "client/cli/inputs/sweep.h"
#include "client/cli/output/terminal.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/target/target.h"

namespace kdyno {
namespace {

bool AnyNeedsCompiling(std::span<const BuildJob> jobs) {
  return std::ranges::any_of(jobs, NeedsCompiling, &BuildJob::file);
}

absl::StatusOr<std::string> DefaultTarget(std::span<const std::string> files) {
  if (std::ranges::none_of(files, UsesCuda)) return "llvm";
  for (const std::string& file : files) {
    const FileKind kind = KindOfFile(file).value_or(FileKind::kPrebuilt);
    if (kind != FileKind::kC && kind != FileKind::kCxx) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        file, " is for a CPU, and other files are for a GPU: run it apart, or as the --reference"));
  }
  return "cuda";
}

absl::StatusOr<BuildJob> WithEntry(BuildJob job, const std::string& entry) {
  if (!MayNeedLaunch(job.file)) return job;
  absl::StatusOr<std::string> substituted = Substitute(entry, job.defines);
  KDYNO_RETURN_IF_ERROR(WithContext(substituted.status(), "the entry " + entry));
  job.entry = *std::move(substituted);
  return job;
}

// Says what is wrong with each unreadable file, and returns whether there is one.
absl::StatusOr<bool> ReportUnreadable(const Operands& operands) {
  std::vector<absl::Status> errors;
  for (const std::string& file : operands.files) {
    if (absl::Status status = CheckKernelFile(file); !status.ok()) errors.push_back(status);
  }
  for (const ScheduleCandidate& schedule : operands.schedules) {
    if (schedule.unreadable) errors.push_back(schedule.job.status());
  }
  const bool all = errors.size() == operands.files.size() + operands.schedules.size();
  for (const absl::Status& error : std::span(errors).first(errors.size() - all)) {
    Say(error.message());
  }
  if (all) return errors.back();
  return !errors.empty();
}

absl::StatusOr<std::vector<v1::Kernel>> BuildWithProgress(const Session& session,
                                                          std::span<const BuildJob> jobs,
                                                          const Target& target,
                                                          BuildOptions options,
                                                          Artifacts& artifacts) {
  if (AnyNeedsCompiling(jobs)) {
    KDYNO_ASSIGN_OR_RETURN(const std::filesystem::path data_folder, session.DataFolder());
    options.cache_folder = data_folder / "builds";
  }
  ProgressBar progress("building", jobs.size());
  options.on_job_done = [&] { progress.Advance(); };
  return BuildKernels(jobs, target, options, artifacts, session.stop());
}

v1::Kernel Unbuilt(const absl::Status& readable, const NoWorker& why) {
  v1::Kernel kernel;
  kernel.mutable_build()->set_no_worker(readable.ok());
  kernel.mutable_build()->set_error(readable.ok() ? why.mismatch : ToValidUtf8(readable.message()));
  return kernel;
}

std::vector<v1::Kernel> Unbuilt(std::span<const BuildJob> jobs, const NoWorker& why) {
  std::vector<v1::Kernel> kernels;
  for (const BuildJob& job : jobs) kernels.push_back(Unbuilt(CheckKernelFile(job.file), why));
  return kernels;
}

absl::StatusOr<std::vector<v1::Kernel>> KernelsOf(const Session& session,
                                                  std::span<const ScheduleCandidate> schedules,
                                                  const BuildTarget& found, BuildOptions options,
                                                  Artifacts& artifacts) {
  std::vector<v1::Kernel> unbuilt;
  std::vector<ScheduleJob> jobs;
  for (const ScheduleCandidate& schedule : schedules) {
    if (const NoWorker* why = std::get_if<NoWorker>(&found)) {
      unbuilt.push_back(Unbuilt(schedule.job.status(), *why));
    } else {
      jobs.push_back(schedule.job);
    }
  }
  if (jobs.empty()) return unbuilt;
  KDYNO_ASSIGN_OR_RETURN(const Target target,
                         WithThreads(std::get<Target>(found), session.options().measure.threads));
  ProgressBar progress("building", jobs.size());
  options.on_job_done = [&] { progress.Advance(); };
  return BuildSchedules(jobs, target, options, artifacts, session.stop());
}

// An input for each candidate, in the command line's order.
std::vector<RunnerInput> InputsOf(const RunnerInput& common, const Sweep& sweep,
                                  std::span<const v1::Kernel> file_kernels,
                                  std::span<const ScheduleCandidate> schedules,
                                  std::span<const v1::Kernel> schedule_kernels) {
  std::vector<RunnerInput> inputs;
  const auto add = [&](const std::string& name, const v1::Kernel& kernel) {
    RunnerInput& input = inputs.emplace_back(common);
    input.set_name(name);
    input.mutable_kernel()->MergeFrom(kernel);
    if (!kernel.build().error().empty()) input.mutable_kernel()->clear_artifact();
  };
  size_t next = 0;
  const auto add_files_before = [&](size_t end) {
    for (; next < sweep.candidates.size() && sweep.candidates[next].file_index < end; ++next) {
      add(sweep.candidates[next].name, file_kernels[next]);
    }
  };
  for (size_t i = 0; i < schedules.size(); ++i) {
    add_files_before(schedules[i].files_before);
    add(schedules[i].name, schedule_kernels[i]);
  }
  add_files_before(SIZE_MAX);
  return inputs;
}

// CUDA source is compiled even with no GPU to run it, for the sake of its errors.
void EndWithoutGpu(const NoWorker& why, const Target& wanted, v1::Kernel& kernel) {
  v1::Build& build = *kernel.mutable_build();
  if (build.error().empty()) {
    build.set_no_worker(true);
    build.set_error(why.mismatch);
  } else if (!build.compiler().empty() && !wanted.GetString("arch")) {
    absl::StrAppend(build.mutable_error(), "\nNo GPU is connected, so it was compiled for ",
                    kDefaultCudaArch, ". To choose, give --target 'cuda -arch=sm_90'.");
  }
}

// Gives the kernel its launch, if it needs one, or else the reason why it cannot have it.
void SetLaunch(const LaunchFlags& flags, const BuildJob& job, const Target& target,
               v1::Kernel& kernel) {
  if (!kernel.has_launch()) return;
  kernel.clear_launch();
  if (absl::StatusOr<v1::Launch> launch = LaunchOf(flags, job.defines, target); launch.ok()) {
    *kernel.mutable_launch() = *std::move(launch);
  } else if (kernel.build().error().empty()) {
    kernel.mutable_build()->set_error(ToValidUtf8(launch.status().message()));
  }
}

absl::Status SetReference(const MeasureOptions& options, const BuildJob& job, v1::Kernel kernel,
                          const Target& target, v1::Kernel& reference) {
  if (const std::string& error = kernel.build().error(); !error.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the reference ", *options.reference, " does not build:\n", error));
  }
  SetLaunch(ReferenceLaunchFlags(options), job, target, kernel);
  if (const std::string& error = kernel.build().error(); !error.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the reference ", *options.reference, ": ", error));
  }
  reference.MergeFrom(kernel);
  reference.set_on_cpu(IsCuda(target) && !UsesCuda(job.file));
  // No function for the CPU is named like an instance of the candidates' template.
  if (reference.on_cpu() && !options.reference_entry && absl::StrContains(options.entry, '<')) {
    reference.clear_entry();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<PreparedBatch> PrepareBatch(Session& session, Artifacts& artifacts) {
  MeasureOptions options = session.options().measure;
  if (!options.target) {
    KDYNO_ASSIGN_OR_RETURN(options.target, DefaultTarget(session.options().operands));
  }
  if (options.reference && MayNeedLaunch(*options.reference) &&
      std::ranges::none_of(session.options().operands, MayNeedLaunch)) {
    options.reference_launch = ReferenceLaunchFlags(options);
    options.launch = {};
  }
  KDYNO_ASSIGN_OR_RETURN(RunnerInput common, CommonInput(options, artifacts));
  KDYNO_ASSIGN_OR_RETURN(const BuildOptions build_options, BuildOptionsOf(options));
  KDYNO_ASSIGN_OR_RETURN(const Operands operands,
                         SortOperands(session.options(), common.check().op()));
  KDYNO_ASSIGN_OR_RETURN(const Sweep sweep, ExpandSweep(operands.files, options.defines));
  const size_t candidates = sweep.candidates.size() + operands.schedules.size();
  KDYNO_RETURN_IF_ERROR(CheckCandidateCount(candidates));
  if (session.options().command == Command::kCompare && candidates != 2) {
    return absl::InvalidArgumentError(
        absl::StrCat("compare takes two candidates, not ", candidates,
                     ": give two files or schedules, or one file and -D NAME=V1,V2"));
  }
  std::vector<BuildJob> jobs;
  jobs.reserve(sweep.candidates.size() + 1);
  for (const Candidate& candidate : sweep.candidates) {
    KDYNO_ASSIGN_OR_RETURN(jobs.emplace_back(), WithEntry(candidate.job, options.entry));
  }
  // The reference is often one of the candidates, and is then built once.
  std::optional<size_t> reference;
  if (options.reference) {
    KDYNO_RETURN_IF_ERROR(WithContext(CheckKernelFile(*options.reference), "--reference"));
    KDYNO_ASSIGN_OR_RETURN(const BuildJob job,
                           WithEntry({*options.reference, sweep.first_defines},
                                     options.reference_entry.value_or(options.entry)));
    reference = std::ranges::find(jobs, job) - jobs.begin();
    if (reference == jobs.size()) jobs.push_back(job);
  }
  PreparedBatch batch;
  KDYNO_ASSIGN_OR_RETURN(batch.has_unreadable_file, ReportUnreadable(operands));

  KDYNO_ASSIGN_OR_RETURN(const Target wanted, Target::Parse(*options.target));
  KDYNO_RETURN_IF_ERROR(CheckLaunchFlags(options.launch, sweep, wanted));
  BuildTarget found = wanted;
  const bool compiles = AnyNeedsCompiling(jobs) || !operands.schedules.empty();
  if (compiles || IsGiven(options.launch)) {
    KDYNO_ASSIGN_OR_RETURN(found, TargetToBuildFor(session, wanted, compiles, common));
  }
  const NoWorker* const no_worker = std::get_if<NoWorker>(&found);
  const Target& target = no_worker ? wanted : std::get<Target>(found);
  KDYNO_RETURN_IF_ERROR(CheckLaunchFlags(options.launch, sweep, target));
  KDYNO_ASSIGN_OR_RETURN(std::vector<v1::Kernel> kernels,
                         no_worker && !IsCuda(target)
                             ? Unbuilt(jobs, *no_worker)
                             : BuildWithProgress(session, jobs, target, build_options, artifacts));

  if (no_worker) {
    common.mutable_check()->clear_reference();
  } else if (reference) {
    KDYNO_RETURN_IF_ERROR(SetReference(options, jobs[*reference], kernels[*reference], target,
                                       *common.mutable_check()->mutable_reference()));
  }
  for (size_t i = 0; i < sweep.candidates.size(); ++i) {
    if (no_worker && IsCuda(target)) EndWithoutGpu(*no_worker, wanted, kernels[i]);
    SetLaunch(options.launch, jobs[i], target, kernels[i]);
  }
  KDYNO_ASSIGN_OR_RETURN(const std::vector<v1::Kernel> scheduled,
                         KernelsOf(session, operands.schedules, found, build_options, artifacts));
  batch.inputs = InputsOf(common, sweep, kernels, operands.schedules, scheduled);
  return batch;
}

}  // namespace kdyno
