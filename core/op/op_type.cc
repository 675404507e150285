#include "core/op/op_type.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"

namespace kdyno {

std::string ToString(const TensorType& type) {
  return absl::StrCat(InfoOf(type.dtype).name, "[", absl::StrJoin(type.shape, ", "), "]");
}

std::string ToString(const OpType& type) {
  const auto append = [](std::string* text, const TypeRelation& relation) {
    absl::StrAppend(text, relation.name, "(", absl::StrJoin(relation.arguments, ", "), ", ",
                    relation.result, ")");
  };
  return absl::StrCat("(", absl::StrJoin(type.inputs, ", "), ") -> ", type.relations.back().result,
                      " where ", absl::StrJoin(type.relations, " and ", append));
}

absl::StatusOr<std::vector<int64_t>> BroadcastShapes(std::span<const int64_t> a,
                                                     std::span<const int64_t> b) {
  std::vector<int64_t> shape(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= shape.size(); ++back) {
    const int64_t x = back <= a.size() ? a[a.size() - back] : 1;
    const int64_t y = back <= b.size() ? b[b.size() - back] : 1;
    if (x != y && x != 1 && y != 1) {
      return absl::InvalidArgumentError(
          absl::StrCat("the shapes ", absl::StrJoin(a, "x"), " and ", absl::StrJoin(b, "x"),
                       " do not broadcast: counted from the last, extents must be equal or 1"));
    }
    shape[shape.size() - back] = std::max(x, y);
  }
  return shape;
}

TypeRelation BroadcastRelation(std::vector<std::string> arguments, std::string result,
                               std::vector<Dtype> dtypes) {
  auto solve = [dtypes = std::move(dtypes)](std::span<const TensorType> types,
                                            const FieldValues&) -> absl::StatusOr<TensorType> {
    KDYNO_RET_CHECK(!types.empty());
    TensorType whole = types[0];
    for (const TensorType& type : types) {
      if (type.dtype != whole.dtype) {
        return absl::InvalidArgumentError(absl::StrCat("its inputs mix ", InfoOf(whole.dtype).name,
                                                       " and ", InfoOf(type.dtype).name));
      }
      KDYNO_ASSIGN_OR_RETURN(whole.shape, BroadcastShapes(whole.shape, type.shape));
    }
    if (std::ranges::count(dtypes, whole.dtype) > 0) return whole;
    const auto append = [](std::string* text, Dtype dtype) { *text += InfoOf(dtype).name; };
    return absl::InvalidArgumentError(absl::StrCat("it takes ", absl::StrJoin(dtypes, ", ", append),
                                                   ", not ", InfoOf(whole.dtype).name));
  };
  return {"Broadcast", std::move(arguments), std::move(result), std::move(solve)};
}

OpType ElementwiseType(std::vector<std::string> inputs, std::vector<Dtype> dtypes) {
  TypeRelation relation = BroadcastRelation(inputs, "y", std::move(dtypes));
  return {std::move(inputs), {std::move(relation)}};
}

}  // namespace kdyno
