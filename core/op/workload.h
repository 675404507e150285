// An op with a value for each of its fields: what is checked, compiled or tuned.
#ifndef KDYNO_CORE_OP_WORKLOAD_H_
#define KDYNO_CORE_OP_WORKLOAD_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/op/computation.h"

namespace kdyno {

// `spelling` and `definition` identify it, and ParseWorkload makes it again from them.
struct Workload {
  std::string spelling;    // Canonical: the fields in the op's order, less those at their default.
  std::string definition;  // A user's own op, in index notation. Empty for a built-in op.
  Computation computation;
};

// Reads "matmul:m=128,n=64,k=32". With a definition, the name before the colon is only a label, and
// the fields are the definition's parameters.
absl::StatusOr<Workload> ParseWorkload(std::string_view spelling, std::string_view definition = {});

// Reads a command line's workload: the above, or "path/to/my.op:m=128,n=64".
absl::StatusOr<Workload> ReadWorkload(std::string_view argument);

// What it computes, in index notation, whether or not its op is built in.
absl::StatusOr<std::string> NotationOf(const Workload& workload);

}  // namespace kdyno

#endif  // KDYNO_CORE_OP_WORKLOAD_H_
