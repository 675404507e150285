#ifndef KDYNO_CLIENT_BUILD_COMPILER_H_
#define KDYNO_CLIENT_BUILD_COMPILER_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/target/compiler_flags.h"

namespace kdyno {

enum class Language : uint8_t { kC, kCxx, kCuda };

// A compiler that is known to run.
struct Compiler {
  // Absolute, with links unresolved, since a driver's name decides how it acts.
  std::filesystem::path program;
  // The line of its --version that says which it is.
  std::string version;
  CompilerFamily family;
  Language language;
  // It is kdyno's own, and has lld beside it.
  bool from_toolchain;
  // It builds for another architecture than this machine's.
  bool is_cross = false;
  // For a clang without the target's libraries: the flags that make do, and what to tell a user
  // whose kernel needs more.
  std::vector<std::string> bare_flags;
  std::string lack;
};

// `name` if not empty, else the clang of $KDYNO_TOOLCHAIN, else the system's cc or c++. A
// compiler of CUDA must be named.
absl::StatusOr<Compiler> FindCompiler(std::string_view name, Language language);

// The same, with the system's clang for its cc and c++.
absl::StatusOr<Compiler> FindClang(std::string_view name, Language language);

// The flags that make an optimised shared library for `target` from a file that follows them.
absl::StatusOr<std::vector<std::string>> CompileFlags(const Compiler& compiler,
                                                      const Target& target);

// The flags that follow the file, and link what a worker cannot be expected to have.
std::vector<std::string> LinkFlags(const Compiler& compiler);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_COMPILER_H_
