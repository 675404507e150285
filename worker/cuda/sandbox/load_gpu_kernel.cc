#include "worker/cuda/sandbox/load_gpu_kernel.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/artifact/device_code.h"
#include "core/artifact/launch_list.h"
#include "core/artifact/tar_archive.h"
#include "core/artifact/tvm_cuda_module.h"
#include "core/base/status_macros.h"
#include "worker/cpu/loader/load_kernel.h"
#include "worker/cuda/sandbox/launched_kernel.h"
#include "worker/cuda/sandbox/library_kernel.h"
#include "worker/cuda/sandbox/module.h"
#include "worker/cuda/sandbox/tvm_launcher.h"
#include "worker/sandbox/mapping.h"

namespace kdyno {
namespace {

// With its code as the driver takes it.
absl::StatusOr<TvmCudaModule> ReadDeviceModule(std::string_view tar, bool has_device_code) {
  KDYNO_ASSIGN_OR_RETURN(const std::vector<std::string> objects, ReadObjectsFromTar(tar));
  KDYNO_ASSIGN_OR_RETURN(std::optional<TvmCudaModule> module, ReadTvmCudaModule(objects));
  if (!module)
    return absl::InvalidArgumentError("TVM built it for a CPU: run it with --target llvm");
  if (has_device_code) {
    KDYNO_ASSIGN_OR_RETURN(const Mapping compiled, Mapping::OpenReadOnly(kDeviceCodeLink));
    module->code = compiled.view();
  } else if (module->format == TvmCudaModule::Format::kSource) {
    return absl::InvalidArgumentError(
        "it holds CUDA source, which a worker does not compile: send it with `kdyno run` or "
        "`kdyno build`, which set Kernel.device_code");
  }
  return *std::move(module);
}

}  // namespace

absl::StatusOr<std::unique_ptr<GpuKernel>> LoadGpuKernel(const Context& context,
                                                         const CudaRequest& request,
                                                         const SharedBlock& block,
                                                         std::span<const KernelArgument> arguments,
                                                         Symbols& symbols) {
  const std::string entry(block.entry.view());
  KDYNO_ASSIGN_OR_RETURN(const Mapping file, Mapping::OpenReadOnly(kKernelLink));
  if (request.has_launch)
    return LoadLaunchedKernel(context, file.view(), entry, request.launch, arguments);
  if (LaunchList::IsAtStartOf(file.view()))
    return LoadListedKernel(context, file.view(), arguments);
  if (LooksLikeDeviceCode(file.view()))
    return absl::InvalidArgumentError(
        "it is device code, which needs a launch: give --grid and --block");

  std::optional<TvmCudaModule> tvm;
  if (LooksLikeTar(file.view())) {
    KDYNO_ASSIGN_OR_RETURN(tvm, ReadDeviceModule(file.view(), request.has_device_code));
  }
  KernelFiles files = {.kernel = kKernelLink};
  for (size_t i = 0; i < block.library_count; ++i)
    files.libraries.emplace_back(block.libraries[i].view());
  KDYNO_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> host,
                         LoadKernel(files, entry, arguments, /*threads=*/1, symbols));
  if (tvm) return ConnectTvmLauncher(context, *std::move(tvm), std::move(host), symbols);
  return BindLibraryKernel(std::move(host), kKernelLink, symbols);
}

}  // namespace kdyno
