#include "tests/emulator/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "tests/emulator/numbers.h"

namespace emulator {
namespace {

using Real = long double;
using Wide = __int128;

template <typename Function>
Function Find(const std::map<std::string_view, Function>& functions, const std::string& name) {
  const auto found = functions.find(name);
  if (found == functions.end()) throw Fault(name + " is not emulated");
  return found->second;
}

Wide Widen(Type type, uint64_t word) {
  return type.is_signed ? Wide{static_cast<int64_t>(type.Extend(word))} : Wide{type.Extend(word)};
}

template <typename Float>
Operation FloatOperation(const Instruction& instruction, Type type) {
  instruction.AllowOnly({"rn", "NaN"});
  using F = Float;
  const auto function = Find<F (*)(F, F, F)>(
      {{"add", [](F a, F b, F) { return a + b; }},
       {"sub", [](F a, F b, F) { return a - b; }},
       {"mul", [](F a, F b, F) { return a * b; }},
       {"div", [](F a, F b, F) { return a / b; }},
       {"fma", [](F a, F b, F c) { return std::fma(a, b, c); }},
       {"rcp", [](F a, F, F) { return 1 / a; }},
       {"sqrt", [](F a, F, F) { return std::sqrt(a); }},
       {"neg", [](F a, F, F) { return -a; }},
       {"abs", [](F a, F, F) { return std::abs(a); }},
       {"copysign", [](F a, F b, F) { return std::copysign(b, a); }},
       {"min", [](F a, F b, F) { return a == b && std::signbit(b) ? b : std::fmin(a, b); }},
       {"max", [](F a, F b, F) { return a == b && !std::signbit(b) ? b : std::fmax(a, b); }}},
      instruction.opcode);
  return [=, keeps_nan = instruction.Has("NaN")](const Sources& x) {
    const F a = type.Decode(x[0]);
    const F b = type.Decode(x[1]);
    return type.Encode(keeps_nan && std::isunordered(a, b) ? NAN
                                                           : function(a, b, type.Decode(x[2])));
  };
}

// Each byte of the result is one of eight, or that one's sign.
uint64_t Permute(const Sources& x) {
  const uint64_t bytes = x[1] << 32 | static_cast<uint32_t>(x[0]);
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i) {
    const uint8_t byte = bytes >> 8 * (x[2] >> 4 * i & 7);
    result |= uint64_t{x[2] >> 4 * i & 8 ? (byte >> 7) * 0xffu : byte} << 8 * i;
  }
  return result;
}

// A shift's distance has 32 bits, whatever the type.
int Distance(Type type, uint64_t word) { return std::min<uint32_t>(word, type.bits); }

uint64_t ExtractBits(Type type, const Sources& x) {
  const int length = std::min<int>(x[2] & 0xff, type.bits);
  const Type field = {length, type.is_signed};
  return length == 0 ? 0 : field.Extend(Widen(type, x[0]) >> Distance(type, x[1] & 0xff));
}

uint64_t InsertBits(Type type, const Sources& x) {
  const int position = Distance(type, x[2] & 0xff);
  const uint64_t mask = ((Wide{1} << Distance(type, x[3] & 0xff)) - 1) << position;
  return (x[1] & ~mask) | (static_cast<uint64_t>(Wide{x[0]} << position) & mask);
}

Operation IntegerOperation(const Instruction& instruction, Type type) {
  using S = const Sources&;
  const std::string& opcode = instruction.opcode;
  if (opcode == "mul" || opcode == "mad") {
    instruction.AllowOnly({"lo", "hi", "wide"});
    return [=, low = instruction.Has("hi") ? type.bits : 0](S x) -> uint64_t {
      return (static_cast<unsigned __int128>(Widen(type, x[0])) * Widen(type, x[1]) >> low) + x[2];
    };
  }
  if (opcode == "shf") {
    instruction.AllowOnly({"l", "r", "wrap", "clamp"});
    return [=, left = instruction.Has("l"), wraps = instruction.Has("wrap")](S x) {
      const int distance = wraps ? x[2] & 31 : Distance(type, x[2]);
      return (x[1] << 32 | type.Extend(x[0])) >> (left ? 32 - distance : distance);
    };
  }
  instruction.AllowOnly({});
  using U = uint64_t;
  // A GPU divides by zero without a trap.
  const auto function = Find<U (*)(Type, S)>(
      {{"add", [](Type, S x) { return x[0] + x[1]; }},
       {"sub", [](Type, S x) { return x[0] - x[1]; }},
       {"neg", [](Type, S x) { return -x[0]; }},
       {"and", [](Type, S x) { return x[0] & x[1]; }},
       {"or", [](Type, S x) { return x[0] | x[1]; }},
       {"xor", [](Type, S x) { return x[0] ^ x[1]; }},
       {"not", [](Type, S x) { return ~x[0]; }},
       {"abs", [](Type t, S x) { return Widen(t, x[0]) < 0 ? -x[0] : x[0]; }},
       {"min", [](Type t, S x) -> U { return std::min(Widen(t, x[0]), Widen(t, x[1])); }},
       {"max", [](Type t, S x) -> U { return std::max(Widen(t, x[0]), Widen(t, x[1])); }},
       {"div",
        [](Type t, S x) -> U { return t.Extend(x[1]) ? Widen(t, x[0]) / Widen(t, x[1]) : -1; }},
       {"rem",
        [](Type t, S x) -> U { return t.Extend(x[1]) ? Widen(t, x[0]) % Widen(t, x[1]) : -1; }},
       {"shl", [](Type t, S x) -> U { return Wide{x[0]} << Distance(t, x[1]); }},
       {"shr", [](Type t, S x) -> U { return Widen(t, x[0]) >> Distance(t, x[1]); }},
       {"popc", [](Type t, S x) -> U { return std::popcount(t.Extend(x[0])); }},
       {"prmt", [](Type, S x) { return Permute(x); }},
       {"bfe", ExtractBits},
       {"bfi", InsertBits}},
      opcode);
  return [=](S x) { return function(type, x); };
}

Operation Comparison(const Instruction& instruction, Type type) {
  enum Outcome { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };
  std::string relation = instruction.modifiers[0];
  instruction.AllowOnly({relation});
  const bool or_unordered = relation.ends_with('u');
  if (or_unordered) relation.pop_back();
  const int true_for = Find<int>({{"eq", kEqual},
                                  {"ne", kLess | kGreater},
                                  {"lt", kLess},
                                  {"le", kLess | kEqual},
                                  {"gt", kGreater},
                                  {"ge", kGreater | kEqual},
                                  {"num", kLess | kEqual | kGreater},
                                  {"nan", kUnordered}},
                                 relation) |
                       (or_unordered ? kUnordered : 0);
  return [=](const Sources& x) {
    const Real a = type.Decode(x[0]);
    const Real b = type.Decode(x[1]);
    return (true_for & (a < b ? kLess : a > b ? kGreater : a == b ? kEqual : kUnordered)) != 0;
  };
}

Operation Conversion(const Instruction& instruction, Type to, Type from) {
  instruction.AllowOnly({"rn", "rni", "rzi", "rmi", "rpi"});
  if (!to.is_float() && !from.is_float()) {
    return [=](const Sources& x) { return to.Extend(from.Extend(x[0])); };
  }
  Real (*round)(Real) = [](Real value) { return value; };
  if (instruction.Has("rni")) round = [](Real value) { return std::rint(value); };
  if (instruction.Has("rzi")) round = [](Real value) { return std::trunc(value); };
  if (instruction.Has("rmi")) round = [](Real value) { return std::floor(value); };
  if (instruction.Has("rpi")) round = [](Real value) { return std::ceil(value); };
  const auto convert = [=](uint64_t word) -> uint64_t {
    const Real value = round(from.Decode(word));
    if (to.is_float() || !std::isnan(value)) return to.Encode(value);
    return from.bits == 64 || to.bits == 64 ? to.Extend(uint64_t{1} << (to.bits - 1)) : 0;
  };
  if (to.lanes == 1) return [=](const Sources& x) { return convert(x[0]); };
  return [=](const Sources& x) { return convert(x[0]) << 16 | convert(x[1]); };
}

Operation InBothHalves(const Operation& operation) {
  return [=](const Sources& x) {
    return operation({x[0] >> 16, x[1] >> 16, x[2] >> 16}) << 16 | (operation(x) & 0xffff);
  };
}

}  // namespace

Operation OperationOf(const Instruction& instruction) {
  const std::vector<Type> types = TypesIn(instruction.modifiers);
  const std::string& opcode = instruction.opcode;
  if (types.empty()) throw Fault(opcode + " is not emulated");
  const Type type = types[0];
  if (opcode == "cvt") return Conversion(instruction, type, types.at(1));
  if (opcode == "setp") return Comparison(instruction, type);
  if (opcode == "selp") return [](const Sources& x) { return x[2] & 1 ? x[0] : x[1]; };
  const Operation operation = !type.is_float()  ? IntegerOperation(instruction, type)
                              : type.bits == 32 ? FloatOperation<float>(instruction, type)
                                                : FloatOperation<double>(instruction, type);
  return type.lanes == 2 ? InBothHalves(operation) : operation;
}

}  // namespace emulator
