#include "client/doctor/devices.h"

#include <unistd.h>

#include <set>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/doctor/trial_build.h"
#include "core/base/status_macros.h"
#include "core/hexagon/simulator.h"

namespace kdyno {
namespace {

constexpr char kInstallDriver[] =
    "install NVIDIA's driver, 525 or later, and see that `nvidia-smi` lists the GPU";
constexpr char kInstallQemu[] =
    "install QEMU 7.2 or later for user mode: `apt-get install qemu-user`";

Finding WithoutGpuWorker(const std::string& cause) {
  const auto says = [&](std::string_view words) { return absl::StrContains(cause, words); };
  if (says("another kdyno worker holds")) {
    return {Finding::kOk, "the driver works, and a kdyno worker is using the GPU"};
  }
  if (says("no CUDA device")) return {Finding::kSkipped, cause};
  // The kernel's half of the driver tells of a GPU whose library is missing.
  if (says("no CUDA driver") && says("No such file") && access("/dev/nvidiactl", F_OK) != 0) {
    return {Finding::kSkipped, "no NVIDIA driver, which only --target cuda needs"};
  }
  return {Finding::kFailed, cause, kInstallDriver};
}

absl::Status CompileFor(const v1::WorkerInfo& gpu, const std::stop_token& stop) {
  KDYNO_ASSIGN_OR_RETURN(const Target target, Target::Parse(gpu.target()));
  Artifacts artifacts;
  return TryToCompile("kernel.cu", "__global__ void kernel(float* x) { *x = 1; }\n", target,
                      artifacts, stop)
      .status();
}

}  // namespace

Finding CheckGpu(const PrivateFarm& farm, const std::stop_token& stop) {
  const auto workers = farm.WorkersFor("cuda");
  if (!workers.ok()) return WithoutGpuWorker(std::string(workers.status().message()));
  std::set<std::string> models;
  for (const v1::WorkerInfo& worker : *workers) models.insert(worker.device_model());
  const std::string names = absl::StrJoin(models, ", ");

  if (!workers->front().sandboxed()) {
    return {Finding::kFailed, names + " works only outside the sandbox",
            "`kdyno worker --device cuda` says what is in the way; if you trust every user, give "
            "it --allow-unconfined"};
  }
  if (!SomeCoreIsFree(stop)) return {Finding::kOk, "a worker starts on " + names};
  if (const absl::Status built = CompileFor(workers->front(), stop); !built.ok()) {
    return {Finding::kWarning,
            absl::StrCat(names, " works, but CUDA source does not build: ", built.message()),
            "install the CUDA toolkit, or name its folder in CUDA_HOME"};
  }
  return {Finding::kOk, absl::StrCat("a worker starts on ", names, ", and CUDA source builds")};
}

Finding CheckQemu(const PrivateFarm& farm) {
  const absl::StatusOr<std::filesystem::path> qemu = FindHexagonSimulator();
  if (!qemu.ok()) {
    return {Finding::kSkipped, "no qemu-hexagon, which only --target hexagon needs", kInstallQemu};
  }
  const auto workers = farm.WorkersFor("hexagon");
  if (!workers.ok()) {
    return {Finding::kFailed, absl::StrCat(qemu->native(), ": ", workers.status().message()),
            kInstallQemu};
  }
  return {Finding::kOk, "a worker starts on " + workers->front().device_model()};
}

}  // namespace kdyno
