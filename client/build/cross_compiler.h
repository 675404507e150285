// Finds a compiler for workers of another architecture than this machine's.
#ifndef KDYNO_CLIENT_BUILD_CROSS_COMPILER_H_
#define KDYNO_CLIENT_BUILD_CROSS_COMPILER_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/build/compiler.h"
#include "core/target/target.h"

namespace kdyno {

// As FindCompiler, for an llvm target. For another architecture and no `name`, it is the first of:
// for C, the clang of $KDYNO_TOOLCHAIN if that has the architecture's C library; a GCC such as
// aarch64-linux-gnu-gcc; any clang. `user_flags` may tell a clang where its libraries are.
absl::StatusOr<Compiler> FindCompilerFor(const Target& target, std::string_view name,
                                         Language language,
                                         std::span<const std::string> user_flags);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_CROSS_COMPILER_H_
