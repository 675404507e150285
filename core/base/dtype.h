// The element types of tensors and scalars.
#ifndef KDYNO_CORE_BASE_DTYPE_H_
#define KDYNO_CORE_BASE_DTYPE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"

namespace kdyno {

enum class Dtype : uint8_t {
  kBool,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kBf16,
  kF32,
  kF64,
};

enum class DtypeKind : uint8_t { kBool, kSigned, kUnsigned, kFloat };

struct DtypeInfo {
  std::string_view name;        // "f32"
  std::string_view numpy_name;  // "float32"
  DtypeKind kind;
  size_t size;  // In bytes.
  // The finite extremes, rounded inwards where a double cannot hold them.
  double lowest;
  double highest;
  double epsilon;  // The gap between 1 and the next value; 0 unless a float.
};

const DtypeInfo& InfoOf(Dtype dtype);

inline bool IsFloat(Dtype dtype) { return InfoOf(dtype).kind == DtypeKind::kFloat; }
inline bool IsHalf(Dtype dtype) { return dtype == Dtype::kF16 || dtype == Dtype::kBf16; }

// Reads either name, in any letter case.
absl::StatusOr<Dtype> ParseDtype(std::string_view text);

// Reads a value, and returns its bits: integers extended to 64, floats in the low end.
absl::StatusOr<uint64_t> ParseScalar(Dtype dtype, std::string_view text);

// Converts `values.size()` elements. Encoding rounds to nearest, and integers saturate.
void DecodeElements(Dtype dtype, const void* elements, std::span<double> values);
void EncodeElements(Dtype dtype, std::span<const double> values, void* elements);

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_DTYPE_H_
