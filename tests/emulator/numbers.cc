#include "tests/emulator/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace emulator {
namespace {

// These two are for floats of 16 bits.
float DecodeHalf(uint64_t word, int fraction_bits) {
  const int top = (1 << (15 - fraction_bits)) - 1;
  const int exponent = word >> fraction_bits & top;
  const int fraction = word & ((1 << fraction_bits) - 1);
  const float magnitude = exponent == top
                              ? (fraction == 0 ? INFINITY : NAN)
                              : std::ldexp(1.0f * (fraction | (exponent > 0) << fraction_bits),
                                           std::max(exponent, 1) - top / 2 - fraction_bits);
  return word & 0x8000 ? -magnitude : magnitude;
}

uint64_t EncodeHalf(long double value, int fraction_bits) {
  if (std::isnan(value)) return 0x7fff;
  const int top = (1 << (15 - fraction_bits)) - 1;
  const int exponent = std::clamp(std::ilogb(value), 1 - top / 2, top);
  // The leading one, and any carry from rounding, add to the exponent's field.
  const long double magnitude = std::rint(std::ldexp(std::abs(value), fraction_bits - exponent)) +
                                ((exponent + top / 2 - 1) << fraction_bits);
  return static_cast<uint64_t>(std::min<long double>(magnitude, top << fraction_bits)) |
         (std::signbit(value) ? 0x8000 : 0);
}

}  // namespace

std::optional<Type> Type::Named(std::string_view name) {
  static const std::map<std::string_view, Type> types = {{"pred", {1}},
                                                         {"b8", {8}},
                                                         {"b16", {16}},
                                                         {"b32", {32}},
                                                         {"b64", {64}},
                                                         {"u8", {8}},
                                                         {"u16", {16}},
                                                         {"u32", {32}},
                                                         {"u64", {64}},
                                                         {"s8", {8, true}},
                                                         {"s16", {16, true}},
                                                         {"s32", {32, true}},
                                                         {"s64", {64, true}},
                                                         {"f16", {16, false, 10}},
                                                         {"bf16", {16, false, 7}},
                                                         {"f32", {32, false, 23}},
                                                         {"f64", {64, false, 52}},
                                                         {"f16x2", {16, false, 10, 2}},
                                                         {"bf16x2", {16, false, 7, 2}},
                                                         {"s16x2", {16, true, 0, 2}},
                                                         {"u16x2", {16, false, 0, 2}}};
  const auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

long double Type::Decode(uint64_t word) const {
  if (is_signed) return static_cast<int64_t>(Extend(word));
  if (!is_float()) return Extend(word);
  if (bits == 64) return std::bit_cast<double>(word);
  return bits == 32 ? std::bit_cast<float>(static_cast<uint32_t>(word))
                    : DecodeHalf(word, fraction_bits);
}

uint64_t Type::Encode(long double value) const {
  if (!is_float()) {
    const long double end = std::ldexp(1.0L, bits - is_signed);
    value = std::clamp(value, is_signed ? -end : 0, end - 1);
    return is_signed ? static_cast<int64_t>(value) : static_cast<uint64_t>(value);
  }
  if (bits == 64) return std::bit_cast<uint64_t>(static_cast<double>(value));
  return bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                    : EncodeHalf(value, fraction_bits);
}

std::vector<Type> TypesIn(const std::vector<std::string>& modifiers) {
  std::vector<Type> types;
  for (const std::string& modifier : modifiers) {
    if (const std::optional<Type> type = Type::Named(modifier)) types.push_back(*type);
  }
  return types;
}

}  // namespace emulator
