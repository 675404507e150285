// Turns a user's files into kernels that a worker can load.
#ifndef KDYNO_CLIENT_BUILD_BUILDER_H_
#define KDYNO_CLIENT_BUILD_BUILDER_H_

#include <chrono>
#include <filesystem>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/artifacts.h"
#include "client/build/file_kind.h"
#include "core/target/target.h"
#include "kdyno/v1/input.pb.h"

namespace kdyno {

// What a cuda target that names no GPU is built for: the oldest that CUDA 13 knows.
inline constexpr char kDefaultCudaArch[] = "sm_75";

struct BuildJob {
  std::filesystem::path file;
  std::vector<std::string> defines;  // NAME or NAME=VALUE.
  // For CUDA source and device code. Default: `kernel`.
  std::string entry = {};  // NOLINT(readability-redundant-member-init): so that it may be omitted.

  bool operator==(const BuildJob&) const = default;
};

struct BuildOptions {
  // Default: see FindCompilerFor and CudaCompiler.
  std::string compiler;
  // They follow the builder's own, and so override them.
  std::vector<std::string> flags;
  // Shared libraries that travel with every kernel. Nothing is linked against them.
  std::vector<std::filesystem::path> libraries;
  // For each compilation.
  std::chrono::duration<double> timeout = std::chrono::seconds(60);
  // Created if it is missing. If empty, nothing is cached.
  std::filesystem::path cache_folder;
  // Called, from any thread, after each job.
  std::function<void()> on_job_done;
};

// One kernel for each job, in order, with its bytes and its libraries' in `artifacts`. Sources are
// compiled in parallel, and other files pass as they are. A job that fails gives a kernel with
// `build.error`; an error of the call means that the options are at fault, or that `stop` ended it.
//
// For a cuda target, C and C++ are built for its host. A kernel that needs a launch has an empty
// one, for the caller to fill in. For a hexagon target, sources and objects become programs.
absl::StatusOr<std::vector<v1::Kernel>> BuildKernels(std::span<const BuildJob> jobs,
                                                     const Target& target,
                                                     const BuildOptions& options,
                                                     Artifacts& artifacts,
                                                     const std::stop_token& stop = {});

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_BUILDER_H_
