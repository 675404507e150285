// Compiles CUDA source: with NVRTC where that can, since it is several times faster, else with
// nvcc.
#ifndef KDYNO_CLIENT_BUILD_CUDA_COMPILER_H_
#define KDYNO_CLIENT_BUILD_CUDA_COMPILER_H_

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/build/compilation.h"
#include "client/build/compiler.h"

namespace kdyno {

// Whether --cc names nvcc. Any other compiler is for C and C++, and is nvcc's host compiler.
bool IsNvcc(std::string_view compiler);

struct CudaBuild {
  Compilation compilation;  // The one that decided. It points into the CudaCompiler.
  absl::StatusOr<Compiled> compiled;
  // The bytes are a cubin, to be launched. Otherwise they are a library with a host entry.
  bool is_device_code = true;
  // The entry's symbol, where the compiler left no doubt.
  std::string symbol;
  std::optional<int64_t> spill_bytes;
};

// Thread-safe.
class CudaCompiler {
 public:
  struct Options {
    std::string arch;  // As in "sm_80".
    std::string compiler;
    std::vector<std::string> flags;
    std::chrono::duration<double> timeout;
  };
  using Run = std::function<absl::StatusOr<Compiled>(const Compilation&)>;

  // An error if the machine has neither NVRTC nor nvcc.
  static absl::StatusOr<CudaCompiler> Find(Options options);

  // `entry` is a __global__ function, an instance of such a template, or a host function.
  CudaBuild BuildFile(const std::filesystem::path& file, const std::vector<std::string>& defines,
                      const std::string& entry, const Run& run) const;

  // The source from TVM's `archive`, with the flags that TVM itself would compile it with.
  CudaBuild BuildTvmSource(const std::filesystem::path& archive, std::string_view source,
                           const Run& run) const;

 private:
  explicit CudaCompiler(Options options) : options_(std::move(options)) {}

  Compilation Start(const Compiler& compiler, const std::filesystem::path& file,
                    const std::vector<std::string>& defines) const;
  CudaBuild BuildWithNvcc(const std::filesystem::path& file, std::string_view source,
                          const std::vector<std::string>& defines, const std::string& entry,
                          const Run& run) const;
  // Whether nvcc should have the next try. If it should but is missing, the error says so.
  bool GivesWayToNvcc(CudaBuild& by_nvrtc) const;

  Options options_;
  std::optional<Compiler> nvrtc_;
  std::optional<Compiler> nvcc_;
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_CUDA_COMPILER_H_
