#include "core/op/intrinsics/expand.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/op/intrinsics/lowering.h"

namespace kdyno {

absl::StatusOr<Expr> ExpandCall(const Expr::Call& call, std::string_view architecture) {
  const Op* op = FindOp(call.op);
  if (op == nullptr || !op->IsIntrinsic()) {
    return absl::InvalidArgumentError(absl::StrCat("'", call.op, "' is not an intrinsic"));
  }
  std::vector<TensorType> types;
  types.reserve(call.arguments.size());
  for (const Expr& argument : call.arguments) types.push_back({argument.dtype(), {}});
  KDYNO_RETURN_IF_ERROR(InferType(*op, types).status());

  const std::string key = absl::StrCat(kLowering.name, ".", architecture);
  const Lowering* lowering = FindOpAttr(*op, OpAttrKey<Lowering>{key});
  if (lowering == nullptr) lowering = FindOpAttr(*op, kLowering);
  if (lowering == nullptr) {
    return absl::UnimplementedError(absl::StrCat(call.op, " has no lowering for ", architecture));
  }
  return (*lowering)(call.arguments);
}

}  // namespace kdyno
