#ifndef KDYNO_CORE_SCHEDULE_INTRINSIC_MATCH_H_
#define KDYNO_CORE_SCHEDULE_INTRINSIC_MATCH_H_

#include <map>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "core/schedule/program.h"
#include "core/schedule/tensor_intrinsic.h"

namespace kdyno {

// `element += term`, inside some loops.
struct InnerSum {
  Expr::Read element;
  Expr term;
  std::vector<Var> loops;            // Over elements.
  std::vector<Var> reduction_loops;  // Over terms.
};

// The call that does the same, or how the two differ.
absl::StatusOr<IntrinsicCall> MatchIntrinsic(const TensorIntrinsic& intrinsic, const InnerSum& sum,
                                             const std::map<std::string, Buffer>& buffers);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_INTRINSIC_MATCH_H_
