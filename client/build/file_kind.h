// What a user's file is, before anything is built.
#ifndef KDYNO_CLIENT_BUILD_FILE_KIND_H_
#define KDYNO_CLIENT_BUILD_FILE_KIND_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/input_file.h"

namespace kdyno {

inline constexpr FileLimit kBuiltFileLimit = {int64_t{4} << 30, "a built kernel or library"};

enum class FileKind : uint8_t {
  kC,
  kCxx,
  kCuda,
  kDeviceCode,  // PTX, a cubin or a fatbin.
  kPrebuilt,    // An object, a library or TVM's .tar.
};

// By its name alone. An error lists the kinds that there are.
absl::StatusOr<FileKind> KindOfFile(const std::filesystem::path& path);

// An error unless it is a readable file of a known kind.
absl::Status CheckKernelFile(const std::filesystem::path& path);

// By its name alone: CUDA source, or device code.
bool MayNeedLaunch(const std::filesystem::path& path);

// Each of these may read the file. One that is unreadable or damaged has none of these traits: it
// is for the builder or the worker to say what is wrong with it.

bool UsesCuda(const std::filesystem::path& path);
bool NeedsCompiling(const std::filesystem::path& path);

// What TVM leaves in its .tar where it has no CUDA to compile with.
std::optional<std::string> TvmCudaSource(const std::filesystem::path& path);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_FILE_KIND_H_
