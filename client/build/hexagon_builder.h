// From C, C++ or an object to a program for the Hexagon simulator, with no part of Qualcomm's SDK.
#ifndef KDYNO_CLIENT_BUILD_HEXAGON_BUILDER_H_
#define KDYNO_CLIENT_BUILD_HEXAGON_BUILDER_H_

#include <chrono>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/build/compilation.h"
#include "core/base/mutex.h"
#include "core/compiler/compiler_process.h"
#include "core/target/target.h"

namespace kdyno {

// The compiler, and its flags and headers. The caller adds the rest. The result is an object.
absl::StatusOr<Compilation> HexagonCompilation(const Compiler& compiler, const Target& target);

bool IsHexagonObject(std::string_view bytes);

// Links objects with the harness, in a kdyno-compiler. Thread-safe, though links take turns.
class HexagonLinker {
 public:
  absl::StatusOr<std::string> Link(std::string object, std::chrono::duration<double> timeout,
                                   const std::stop_token& stop);

 private:
  Mutex mutex_;
  CompilerProcess process_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_HEXAGON_BUILDER_H_
