// PTX's types, and their bits.
#ifndef KDYNO_TESTS_EMULATOR_NUMBERS_H_
#define KDYNO_TESTS_EMULATOR_NUMBERS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace emulator {

struct Type {
  static std::optional<Type> Named(std::string_view name);

  bool is_float() const { return fraction_bits > 0; }
  int bytes() const { return bits * lanes / 8; }

  // Its own bits, and above them its sign or zeros.
  uint64_t Extend(uint64_t word) const {
    const int unused = 64 - bits;
    return is_signed ? static_cast<int64_t>(word << unused) >> unused : word << unused >> unused;
  }

  // A long double holds every value of every type. Floats round to nearest even, and integers
  // saturate.
  long double Decode(uint64_t word) const;
  uint64_t Encode(long double value) const;

  int bits;  // Of each lane.
  bool is_signed = false;
  int fraction_bits = 0;
  int lanes = 1;
};

// Those among an instruction's modifiers.
std::vector<Type> TypesIn(const std::vector<std::string>& modifiers);

}  // namespace emulator

#endif  // KDYNO_TESTS_EMULATOR_NUMBERS_H_
