// From loops to machine code, by LLVM.
#ifndef KDYNO_CORE_CODEGEN_COMPILE_H_
#define KDYNO_CORE_CODEGEN_COMPILE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "core/schedule/gpu/gpu_program.h"
#include "core/schedule/program.h"
#include "core/target/target.h"

namespace kdyno {

enum class CodeFormat : uint8_t { kObject, kLlvm, kAssembly };

struct CompileOptions {
  CodeFormat format = CodeFormat::kObject;
  std::string entry = "kernel";
};

// Position-independent code for `void entry(inputs..., outputs...)`, which takes pointers aligned
// to 64 bytes, or to 128 on Hexagon. A target that names no processor means this machine's.
//
// The code needs only the C library's memory functions and abort. With more than one of the
// target's num-cores, a parallel loop also calls this, which runs `task` on ranges that cover
// [0, count), and returns when all have:
//
//   void kdyno_parallel_for(void (*task)(void* closure, int64_t begin, int64_t end),
//                           void* closure, int64_t count, int32_t threads);
//
// Thread-safe. LLVM aborts on some inputs, so a daemon calls it in another process.
absl::StatusOr<std::string> Compile(const Program& program, const Target& target,
                                    const CompileOptions& options = {});

// For a cuda target. Its object and its assembly are both PTX, which starts with its LaunchList.
// A single launch is named `entry`, and several are numbered from `entry`_0 on.
absl::StatusOr<std::string> Compile(const GpuProgram& program, const Target& target,
                                    const CompileOptions& options = {});

}  // namespace kdyno

#endif  // KDYNO_CORE_CODEGEN_COMPILE_H_
