#include "core/export/cuda_header.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "core/export/header_text.h"

namespace kdyno {
namespace {

constexpr std::string_view kLayout = R"($0
#ifndef KDYNO_EXPORTED_$1_H_
#define KDYNO_EXPORTED_$1_H_

#include <cuda.h>
#include <stddef.h>

#define $2_ALIGNMENT 64
#define $2_WORKSPACE_BYTES $3
#define $2_LAUNCHES $4

typedef struct {
  const char* entry;
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
} $1_step;

/* Its launches, in order. Each takes the tensors, then the workspace if that has any bytes. */
static const $1_step $1_steps[$2_LAUNCHES] = {
$5};

typedef struct {
  CUfunction functions[$2_LAUNCHES];
} $1_handle;

/* Readies the kernel in a module that was loaded from $1.ptx. The handle lasts as long as that. */
static inline CUresult $1_init($1_handle* handle, CUmodule module) {
  CUresult result = CUDA_SUCCESS;
  for (int i = 0; i < $2_LAUNCHES && result == CUDA_SUCCESS; ++i) {
    result = cuModuleGetFunction(&handle->functions[i], module, $1_steps[i].entry);
    if (result != CUDA_SUCCESS) break;
    result = cuFuncSetAttribute(handle->functions[i], CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                (int)$1_steps[i].shared_bytes);
  }
  return result;
}

$6
static inline CUresult $1_launch(const $1_handle* handle, CUstream stream,
    $7, CUdeviceptr workspace) {
  void* arguments[] = {$8, &workspace};
  CUresult result = CUDA_SUCCESS;
  for (int i = 0; i < $2_LAUNCHES && result == CUDA_SUCCESS; ++i) {
    result = cuLaunchKernel(handle->functions[i], $1_steps[i].blocks, 1, 1, $1_steps[i].threads, 1, 1,
                            $1_steps[i].shared_bytes, stream, arguments, NULL);
  }
  return result;
}

#endif
)";

}  // namespace

std::string CudaKernelHeader(const Workload& workload, const Target& target, const Trace& trace,
                             const LaunchList& list, std::string_view entry) {
  const std::string macros = absl::AsciiStrToUpper(entry);
  std::string steps;
  for (const LaunchList::Launch& launch : list.launches) {
    absl::SubstituteAndAppend(&steps, "    {\"$0\", $1, $2, $3},\n", launch.entry, launch.blocks,
                              launch.threads, launch.shared_bytes);
  }
  std::vector<std::string> names;
  for (const Tensor& tensor : workload.computation.Arguments()) {
    names.push_back(header_text::ParameterOf(tensor));
  }
  const std::string origin = absl::StrCat(header_text::Origin(workload, target, trace), "Load ",
                                          entry, ".ptx with cuModuleLoad, and link with -lcuda.");
  const std::string contract =
      absl::StrCat("Queues the kernel on a stream.\n\n",
                   header_text::Tensors(workload.computation, macros), "\nThe workspace has ",
                   macros, "_WORKSPACE_BYTES bytes, aligned alike, or is 0 if that is 0.\n",
                   "Calls that may overlap need one each.");
  return absl::Substitute(
      kLayout, header_text::Comment(origin), entry, macros, list.workspace_bytes,
      list.launches.size(), steps, header_text::Comment(contract),
      "CUdeviceptr " + absl::StrJoin(names, ", CUdeviceptr "), "&" + absl::StrJoin(names, ", &"));
}

}  // namespace kdyno
