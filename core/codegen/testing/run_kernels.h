// Compiles programs and runs them, on this machine or under QEMU.
#ifndef KDYNO_CORE_CODEGEN_TESTING_RUN_KERNELS_H_
#define KDYNO_CORE_CODEGEN_TESTING_RUN_KERNELS_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/schedule/program.h"
#include "core/target/target.h"

namespace kdyno {

struct InstructionSet {
  std::string name;  // Fit to name a test.
  Target target;
};

// One of each kind that code is generated for, with that many cores.
std::vector<InstructionSet> InstructionSets(int cores = 1);

// The error says what this machine lacks, for a test to skip with.
absl::Status CheckRunnable(const Target& target);

struct KernelRun {
  Program program;
  std::vector<std::string> inputs;  // The bytes of each.
};

// The bytes of each output.
using KernelOutputs = absl::StatusOr<std::vector<std::string>>;

// A result for each run. They share a link and a process start, so pass many at once.
//
// A kernel runs twice, with its tensors and its heap after a guard page and then before one. It
// fails if it crashes, leaks, changes an input, writes past a tensor, or gives two results, as it
// does if it leaves an element unwritten. Parallel ranges run in turn, out of order.
//
// Needs $KDYNO_TOOLCHAIN, and the root of the repository or of the runfiles as working folder.
std::vector<KernelOutputs> RunKernels(std::span<const KernelRun> runs, const Target& target);

}  // namespace kdyno

#endif  // KDYNO_CORE_CODEGEN_TESTING_RUN_KERNELS_H_
