// What the passes for GPUs have in common.
#ifndef KDYNO_CORE_SCHEDULE_GPU_BLOCKS_H_
#define KDYNO_CORE_SCHEDULE_GPU_BLOCKS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/schedule/program.h"

namespace kdyno::gpu {

using Opcode = GpuInstruction::Opcode;

// See GpuLaunch.
Statement Section(const Var& thread, Block body);
bool IsSection(const Statement& statement);
bool IsThread(const Var& var);

For Unrolled(const Var& var, Block body);

Buffer DenseBuffer(std::string name, Dtype dtype, std::vector<int64_t> shape);

// Gives `buffer` a new first dimension. Each copy is aligned for the widest access.
void AddCopies(Buffer& buffer, int64_t copies);

enum class Touch : uint8_t { kRead, kWrite };

// Calls `visit` on each element that a statement, or one inside it, reads or writes.
void WalkElements(const Statement& statement,
                  absl::FunctionRef<void(const Expr::Read&, Touch)> visit);

// Passes each element of `buffer` that is read or written through `change`.
void ChangeElements(Block& block, std::string_view buffer,
                    absl::FunctionRef<void(Expr::Read&)> change);

// Makes them the elements of one copy; see AddCopies.
void SelectCopy(Block& block, std::string_view buffer, const Index& copy);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SCHEDULE_GPU_BLOCKS_H_
