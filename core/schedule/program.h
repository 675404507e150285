// Plain loops over buffers: what a schedule is lowered to, and what code is generated from.
#ifndef KDYNO_CORE_SCHEDULE_PROGRAM_H_
#define KDYNO_CORE_SCHEDULE_PROGRAM_H_

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/dtype.h"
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
};

struct Statement : std::variant<For, If, Store, Allocate, Prefetch, IntrinsicCall> {
  using variant::variant;
};

// A variable or a buffer is never hidden by an inner one, but siblings may share a name.
struct Program {
  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
  Block body;
};

void Append(Block block, Block& to);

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

// Replaces each unrolled loop with copies of its body.
Block ExpandUnrolledLoops(const Block& block);

std::string ToString(const Program& program);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_PROGRAM_H_
