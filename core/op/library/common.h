// What the built-in ops share. Each writes its definition in index notation.
#ifndef KDYNO_CORE_OP_LIBRARY_COMMON_H_
#define KDYNO_CORE_OP_LIBRARY_COMMON_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "core/op/op.h"

namespace kdyno::library {

// Gives `op` the type that its definition implies: one relation, which takes just the inputs that
// the fields call for.
Op WithType(std::string relation, std::vector<std::string> inputs, std::string result, Op op);

template <typename... Parts>
absl::Status Refuse(const Parts&... message) {
  return absl::InvalidArgumentError(absl::StrCat(message...));
}

// A positive integer that is required, or that has a default.
Field Size(std::string name, std::string description);
Field Size(std::string name, std::string description, std::string default_value);
// False by default.
Field Flag(std::string name, std::string description);
Field FloatDtype();
Field AnyDtype(std::string description);

// "NAME[PARTS]".
std::string Indexed(std::string_view name, std::span<const std::string> parts);
// "input NAME: DTYPE[SHAPE]\n".
std::string Input(std::string_view name, Dtype dtype, const std::vector<int64_t>& shape);
// "i", "j" and so on.
std::vector<std::string> IndexNames(size_t rank);

// "relu", "gelu", "sigmoid" or "silu" of `x`, which is a read.
std::string Activation(std::string_view name, std::string_view x);

// A sum of products takes these last: its dtype, and what is done with each sum.
std::vector<Field> WithProductFields(std::vector<Field> fields);

// Computes `result[indices] += products`, then scales, biases and activates it as those fields say.
// The last index runs over `channels`.
absl::StatusOr<std::string> SumOfProducts(const FieldValues& fields, std::string_view result,
                                          std::span<const std::string> indices, int64_t channels,
                                          std::string_view products);

}  // namespace kdyno::library

#endif  // KDYNO_CORE_OP_LIBRARY_COMMON_H_
