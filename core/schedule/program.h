// Plain loops over buffers: what a schedule is lowered to, and what code is generated from.
#ifndef KDYNO_CORE_SCHEDULE_PROGRAM_H_
#define KDYNO_CORE_SCHEDULE_PROGRAM_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/dtype.h"
#include "core/op/computation.h"
#include "core/op/expr.h"
#include "core/op/index.h"
#include "core/schedule/iter_var_attr.h"

namespace kdyno {

// Aligned to 64 bytes. No two buffers overlap.
struct Buffer {
  std::string name;
  Dtype dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  // In elements.

  // In elements.
  Index Offset(std::span<const Index> subscripts) const { return Flatten(subscripts, strides); }
  int64_t bytes() const;
};

struct Statement;
using Block = std::vector<Statement>;

// Runs `var` from `begin` up to `end`, which may be no greater. It stays within its extent.
//
// None is kTensorized. An unrolled or vectorized loop has constant bounds. A vectorized loop starts
// at 0, holds only Stores and Ifs, and its iterations are independent. So are those of a parallel
// loop, which is never inside another.
struct For {
  Var var;
  Index begin;
  Index end;
  IterType type = IterType::kSerial;
  // The GPU index that it is bound to, if any. A CPU runs it as an ordinary loop.
  std::string thread;
  Block body;

  // Of a bound loop whose iterations all add to one element.
  struct Reduction {
    std::string buffer;
    Reducer reducer;
  };
  std::optional<Reduction> reduction = std::nullopt;
  // On a GPU, how many iterations' worth of fetched buffers there are at once.
  int64_t pipeline_stages = 1;
  int64_t resident_blocks = 1;
};

struct If {
  Conditions conditions;
  Block then;
  Block otherwise;
};

// An Expr::Read names a buffer.
struct Store {
  Expr::Read element;
  Expr value;
};

// The buffer holds nothing in particular at first.
struct Allocate {
  Buffer buffer;
  Block body;
  bool shared = false;  // By the threads of a GPU's block. Otherwise each thread has its own.
};

// Asks for the cache line of an element, which may be out of bounds.
struct Prefetch {
  Expr::Read element;
  bool distant = false;  // Its use is far off, so it should wait in the second-level cache.
};

// A call of a TensorIntrinsic. Each operand is given by its first element, and is dense.
struct IntrinsicCall {
  std::string intrinsic;
  std::vector<Expr::Read> operands;  // Its inputs, then the output that it adds to.
  // A warp's intrinsic takes operands of any layout. They are in terms of these axes of its own.
  std::vector<Var> axes;
};

// What only a GPU does. Each is named for its instruction in PTX.
struct GpuInstruction {
  enum class Opcode : uint8_t {
    kBarSync,
    kShflXor,        // Gets the element of the lane whose number is this one's xor `immediate`.
    kCpAsync,        // Starts to copy `immediate` bytes into shared memory.
    kCommitGroup,    // Closes a group of those copies.
    kWaitGroup,      // Until at most `immediate` of this thread's groups are unfinished.
    kLdmatrix,       // Four 8x8 matrices into four words. Each lane names one of their rows.
    kLdmatrixTrans,  // The same, transposed.
    kMma,            // Reads words of `a`, words of `b`, then the sums that it writes.
  };

  Opcode opcode;
  std::vector<Expr::Read> written = {};
  std::vector<Expr::Read> read = {};
  int64_t immediate = 0;
  Dtype factors = Dtype::kF16;  // Of kMma.
};

struct Statement : std::variant<For, If, Store, Allocate, Prefetch, IntrinsicCall, GpuInstruction> {
  using variant::variant;
};

// A variable or a buffer is never hidden by an inner one, but siblings may share a name.
struct Program {
  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
  Block body;
};

void Append(Block block, Block& to);

// An If, or just one side if the conditions always hold, or never do.
Block When(const Conditions& conditions, Block then, Block otherwise = {});

// The blocks directly inside a statement.
std::vector<Block*> BlocksOf(Statement& statement);
std::vector<const Block*> BlocksOf(const Statement& statement);

// Calls `visit` on each statement, parents first.
void Walk(const Statement& statement, absl::FunctionRef<void(const Statement&)> visit);
void Walk(const Block& block, absl::FunctionRef<void(const Statement&)> visit);

// Also drops the conditions, branches and loops that become trivial.
Block Substitute(const Block& block, const Substitution& values);

// The same, after passing the conditions of each If and each Expr::Guarded through `rewrite`.
Block RewriteConditions(const Block& block, absl::FunctionRef<Index(const Index&)> rewrite);

// About how many statements a code generator emits for it.
int64_t ExpandedSize(const Statement& statement);
int64_t ExpandedSize(const Block& block);

// Replaces each unrolled loop with copies of its body.
Block ExpandUnrolledLoops(const Block& block);

std::string ToString(const Program& program);
// Its lines, indented so many times.
std::string ToString(const Block& block, int depth);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_PROGRAM_H_
