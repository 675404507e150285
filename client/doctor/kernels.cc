#include "client/doctor/kernels.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/doctor/trial_build.h"
#include "core/base/status_macros.h"
#include "core/runner/op_arguments.h"
#include "core/runner/result.h"
#include "core/target/host.h"

namespace kdyno {
namespace {

constexpr char kWorkload[] = "matmul:m=64,n=64,k=64";
// C and C++ alike. The headers show whether the libraries' files are installed.
constexpr char kSource[] = R"(#include <math.h>
#ifdef __cplusplus
#include <vector>
#endif
void kernel(const float* a, const float* b, float* c) {
  for (int i = 0; i < 64 * 64; i++) {
    c[i] = 0;
    for (int k = 0; k < 64; k++) c[i] += a[i / 64 * 64 + k] * b[k * 64 + i % 64];
  }
}
)";

constexpr char kReinstall[] = "install kdyno again, and keep its programs together in one folder";

// An error unless the kernel's outputs are right.
absl::StatusOr<RunnerResult> Measure(const PrivateFarm& farm, const v1::Kernel& kernel,
                                     const Artifacts& artifacts) {
  RunnerInput input;
  *input.mutable_kernel() = kernel;
  input.mutable_placement()->set_target("llvm");
  KDYNO_ASSIGN_OR_RETURN(const Workload workload, ParseWorkload(kWorkload));
  SetOp(workload, input);
  KDYNO_ASSIGN_OR_RETURN(RunnerResult result, farm.Run(input, artifacts));
  if (result.status() == v1::STATUS_OK) return result;
  return absl::InternalError(
      absl::StrCat("its kernel ends as ", StatusName(result.status()), ": ", result.message()));
}

std::string CauseOf(const auto& failed) { return std::string(failed.status().message()); }

Finding CheckSandbox(const absl::StatusOr<PrivateFarm>& farm) {
  const auto workers = farm.ok() ? farm->WorkersFor("llvm") : farm.status();
  if (!workers.ok()) {
    return {Finding::kFailed, "no worker starts: " + CauseOf(workers),
            absl::StrCat("see that $TMPDIR can be written; else ", kReinstall)};
  }
  if (workers->front().sandboxed()) return {Finding::kOk, "Landlock and seccomp confine kernels"};
  return {Finding::kFailed, "kernels are not confined, since Landlock or seccomp is missing",
          "use Linux 5.13 or later with landlock in /sys/kernel/security/lsm, and let a container "
          "make both calls; if you trust every user, give `kdyno worker` --allow-unconfined"};
}

Finding NoiseOf(const RunnerResult& result) {
  const std::string message =
      absl::StrFormat("a rerun may move a small kernel's time by %.1f%%", 100 * result.spread());
  if (!result.noisy()) return {Finding::kOk, message};
  return {Finding::kWarning, "the machine is busy: " + message,
          "stop other work, or give `kdyno worker --cpus` cores of its own; `kdyno compare` holds "
          "up on a busy machine"};
}

}  // namespace

KernelFindings CheckKernels(const absl::StatusOr<PrivateFarm>& farm, const std::stop_token& stop) {
  KernelFindings findings = {.sandbox = CheckSandbox(farm),
                             .noise = {Finding::kSkipped, "no kernel could be timed"}};
  if (!SomeCoreIsFree(stop)) {
    findings.compiler = findings.generator =
        findings.noise = {Finding::kSkipped, "kdyno is timing or building on every core",
                          "try again when this machine's worker is idle"};
    return findings;
  }

  const Target host = DetectHostTarget(1);
  Artifacts artifacts;
  const bool has_worker = farm.ok() && farm->WorkersFor("llvm").ok();
  const auto works = [&](const absl::StatusOr<v1::Kernel>& kernel) -> absl::Status {
    if (!kernel.ok() || !has_worker) return kernel.status();
    KDYNO_ASSIGN_OR_RETURN(const RunnerResult result, Measure(*farm, *kernel, artifacts));
    findings.noise = NoiseOf(result);
    return absl::OkStatus();
  };

  const absl::StatusOr<v1::Kernel> c = TryToCompile("kernel.c", kSource, host, artifacts, stop);
  if (const absl::Status status = works(c); !status.ok()) {
    findings.compiler = {Finding::kFailed, std::string(status.message()),
                         "install gcc or clang with the C library's headers, as with `apt-get "
                         "install g++`; tune and worker need none"};
  } else if (const auto cxx = TryToCompile("kernel.cc", kSource, host, artifacts, stop);
             !cxx.ok()) {
    findings.compiler = {Finding::kWarning, "C builds, but not C++: " + CauseOf(cxx),
                         "`apt-get install g++`, or `dnf install gcc-c++ libstdc++-static`"};
  } else {
    findings.compiler = {Finding::kOk, c->build().compiler() + " builds C and C++"};
  }

  const absl::Status generated = works(TryToGenerate(kWorkload, host, artifacts, stop));
  findings.generator =
      generated.ok() ? Finding{Finding::kOk, "builds a matmul for " + HostDeviceModel()}
                     : Finding{Finding::kFailed, std::string(generated.message()), kReinstall};
  return findings;
}

}  // namespace kdyno
