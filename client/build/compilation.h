#ifndef KDYNO_CLIENT_BUILD_COMPILATION_H_
#define KDYNO_CLIENT_BUILD_COMPILATION_H_

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/build/build_cache.h"
#include "client/build/compiler.h"

namespace kdyno {

// One run of a compiler, from one source file to one shared library, object or cubin.
struct Compilation {
  const Compiler* compiler;
  std::vector<std::string> leading_flags;
  std::filesystem::path source;
  std::vector<std::string> trailing_flags;
  std::chrono::duration<double> timeout;
  // CUDA source to compile in the place of `source`, which then only names it in messages.
  std::optional<std::string> text;
  // The text of each by name, for a machine whose C library the compiler does not have.
  std::map<std::string_view, std::string_view> system_headers;
};

struct Compiled {
  std::string bytes;
  std::string log;  // The start of what the compiler printed.
};

// The folders that the user's flags name with `flag`, such as -L, joined to it or as the next word.
std::vector<std::filesystem::path> FoldersAfter(std::string_view flag,
                                                const Compilation& compilation);

// From `cache`, or else compiled on one of `cpus` that nothing is being timed
// on, which pins the calling thread. An error's message is the compiler's own, and may hold any
// bytes.
absl::StatusOr<Compiled> Compile(const Compilation& compilation, BuildCache& cache,
                                 const std::vector<int>& cpus, const std::stop_token& stop);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_COMPILATION_H_
