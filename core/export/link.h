// Linking generated objects, by lld, in this process. It needs no system compiler or C library for
// the target, which may be x86-64 or AArch64 Linux, or Hexagon.
#ifndef KDYNO_CORE_EXPORT_LINK_H_
#define KDYNO_CORE_EXPORT_LINK_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace kdyno {

// All are thread-safe, though links take turns. lld resets LLVM's command-line options, so no
// other thread may be compiling.

// `object`, with the parallel runtime if it calls that. The result needs only the C library.
absl::StatusOr<std::string> AddRuntime(std::string object);

// A shared library of such an object. Fails if it needs anything but the C library.
absl::StatusOr<std::string> LinkLibrary(std::string_view object);

// A program for the simulator, of an object for Hexagon and the harness. A symbol that neither
// defines stays undefined, for the worker to name.
absl::StatusOr<std::string> LinkHexagonProgram(std::string_view object);

}  // namespace kdyno

#endif  // KDYNO_CORE_EXPORT_LINK_H_
