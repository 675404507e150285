#include "worker/cuda/sandbox/launched_kernel.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/artifact/launch_list.h"
#include "core/base/status_macros.h"
#include "worker/cuda/sandbox/device_memory.h"
#include "worker/cuda/sandbox/module.h"

namespace kdyno {
namespace {

// Launches that all take the same arguments.
class LaunchedKernel final : public GpuKernel {
 public:
  static absl::StatusOr<std::unique_ptr<LaunchedKernel>> Load(
      const Context& context, std::string_view image, std::span<const KernelArgument> arguments) {
    auto kernel = std::make_unique<LaunchedKernel>();
    KDYNO_ASSIGN_OR_RETURN(kernel->module_, Module::Load(context, std::string(image)));
    for (const KernelArgument& argument : arguments) {
      kernel->sizes_.push_back(argument.is_tensor() ? sizeof(CUdeviceptr)
                                                    : InfoOf(argument.dtype).size);
      kernel->words_.push_back(argument.word());
    }
    return kernel;
  }

  // As a last argument, before any launch is added.
  absl::Status AddWorkspace(const Context& context, int64_t bytes) {
    absl::StatusOr<std::unique_ptr<DeviceMemory>> memory = DeviceMemory::Allocate(context, bytes);
    if (!memory.ok()) {
      return WithContext(memory.status(), absl::StrCat("its workspace of ", bytes, " bytes"));
    }
    workspace_ = *std::move(memory);
    sizes_.push_back(sizeof(CUdeviceptr));
    words_.push_back(workspace_->address());
    // It may still hold what the last candidate computed from the same inputs.
    return context.Fill(workspace_->address(), ~uint64_t{0}, workspace_->size());
  }

  absl::Status AddLaunch(const std::string& entry, const LaunchShape& shape) {
    KDYNO_ASSIGN_OR_RETURN(Function function, module_->Find(entry));
    KDYNO_RETURN_IF_ERROR(function.RequireParameters(sizes_));
    launches_.emplace_back(std::move(function), shape);
    return absl::OkStatus();
  }

  absl::Status Call() override {
    for (auto& [function, shape] : launches_) {
      KDYNO_RETURN_IF_ERROR(function.Launch(shape, {}, words_, resources_));
    }
    return absl::OkStatus();
  }

  KernelResources resources() const override { return resources_; }

 private:
  std::unique_ptr<Module> module_;
  std::unique_ptr<DeviceMemory> workspace_;
  std::vector<std::pair<Function, LaunchShape>> launches_;
  std::vector<size_t> sizes_;
  std::vector<uint64_t> words_;
  KernelResources resources_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GpuKernel>> LoadLaunchedKernel(
    const Context& context, std::string_view image, const std::string& entry,
    const LaunchShape& shape, std::span<const KernelArgument> arguments) {
  KDYNO_ASSIGN_OR_RETURN(auto kernel, LaunchedKernel::Load(context, image, arguments));
  KDYNO_RETURN_IF_ERROR(kernel->AddLaunch(entry.empty() ? "kernel" : entry, shape));
  return kernel;
}

absl::StatusOr<std::unique_ptr<GpuKernel>> LoadListedKernel(
    const Context& context, std::string_view ptx, std::span<const KernelArgument> arguments) {
  KDYNO_ASSIGN_OR_RETURN(const LaunchList list, LaunchList::FromPtx(ptx));
  KDYNO_ASSIGN_OR_RETURN(auto kernel, LaunchedKernel::Load(context, ptx, arguments));
  if (list.workspace_bytes > 0) {
    KDYNO_RETURN_IF_ERROR(kernel->AddWorkspace(context, list.workspace_bytes));
  }
  for (const LaunchList::Launch& launch : list.launches) {
    const LaunchShape shape = {.grid = {static_cast<uint32_t>(launch.blocks), 1, 1},
                               .block = {static_cast<uint32_t>(launch.threads), 1, 1},
                               .shared_bytes = static_cast<uint32_t>(launch.shared_bytes)};
    KDYNO_RETURN_IF_ERROR(kernel->AddLaunch(launch.entry, shape));
  }
  return kernel;
}

}  // namespace kdyno
