// An op's attribute fields: the `m=128` of "matmul:m=128,n=64,k=32".
#ifndef KDYNO_CORE_OP_FIELD_H_
#define KDYNO_CORE_OP_FIELD_H_

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/dtype.h"

namespace kdyno {

// The largest extent of an axis, and the largest value of a field.
inline constexpr int64_t kMaxExtent = (int64_t{1} << 31) - 1;
inline constexpr int kMaxRank = 12;

enum class FieldType : uint8_t {
  kCount,    // An integer from 1.
  kNatural,  // An integer from 0.
  kReal,     // Finite.
  kBool,
  kChoice,  // One of `choices`.
  kDtype,   // One of `choices`, under either of its names.
  kShape,   // Counts: "8x3x5".
  kAxes,    // Naturals: "0x2".
};

struct Field {
  std::string name;
  FieldType type;
  std::string description;
  // As a user would spell it, or the name of an earlier field to copy. Without one it is required.
  std::optional<std::string> default_value;
  std::vector<std::string> choices;
};

// As users see it: "a positive integer", "one of relu, gelu".
std::string ValidValues(const Field& field);

// A value for each of an op's fields. Asking for another field or type is a bug.
class FieldValues {
 public:
  // Reads "m=128,n=64", in any order, and fills in the defaults.
  static absl::StatusOr<FieldValues> Parse(std::span<const Field> fields, std::string_view text);

  int64_t Integer(std::string_view name) const { return Get<int64_t>(name); }
  double Real(std::string_view name) const { return Get<double>(name); }
  bool Bool(std::string_view name) const { return Get<bool>(name); }
  const std::string& Choice(std::string_view name) const { return Get<std::string>(name); }
  Dtype DtypeOf(std::string_view name) const { return Get<Dtype>(name); }
  const std::vector<int64_t>& List(std::string_view name) const {
    return Get<std::vector<int64_t>>(name);
  }

  // One value as it is spelled.
  std::string Text(std::string_view name) const;

  // The canonical form: in the fields' order, without those that have their default.
  const std::string& spelling() const { return spelling_; }

  using Value = std::variant<int64_t, double, bool, std::string, Dtype, std::vector<int64_t>>;

 private:
  template <typename T>
  const T& Get(std::string_view name) const {
    return std::get<T>(values_.at(std::string(name)));
  }

  std::map<std::string, Value> values_;
  std::string spelling_;
};

}  // namespace kdyno

#endif  // KDYNO_CORE_OP_FIELD_H_
