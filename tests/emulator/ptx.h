// Reads the PTX that LLVM writes.
#ifndef KDYNO_TESTS_EMULATOR_PTX_H_
#define KDYNO_TESTS_EMULATOR_PTX_H_

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace emulator {

// Thrown for what a GPU would refuse or leave undefined, and for all that is not emulated.
struct Fault : std::runtime_error {
  using runtime_error::runtime_error;
};

// Each register, constant and parameter has a slot in a thread's registers.
using Slot = uint32_t;
using Registers = std::vector<uint64_t>;

inline constexpr Slot kThreadSlot = 0;
inline constexpr Slot kBlockSlot = 1;
inline constexpr Slot kFirstParameterSlot = 2;

// Where addresses in shared and in local memory start.
inline constexpr uint64_t kWindowStart = 1024;

struct Operand {
  uint64_t Value(const Registers& registers) const { return registers[slots[0]] + offset; }

  std::vector<Slot> slots;  // Several for a vector.
  int64_t offset = 0;       // Of an address.
};

struct Instruction {
  bool Has(std::string_view modifier) const;
  // Throws unless each modifier is a type, or one of these.
  void AllowOnly(std::initializer_list<std::string_view> known) const;

  std::string text;
  std::string opcode;
  std::vector<std::string> modifiers;
  std::vector<Operand> operands;  // A label's value is the position of its instruction.
  std::optional<Slot> predicate;
  bool runs_when = true;
};

struct Kernel {
  int parameters = 0;
  uint64_t threads = 0;  // That each block must have, or zero.
  uint64_t local_bytes = 0;
  Registers registers;  // As a thread starts with them.
  std::vector<Instruction> instructions;
};

std::map<std::string, Kernel> ParsePtx(std::string_view ptx);

}  // namespace emulator

#endif  // KDYNO_TESTS_EMULATOR_PTX_H_
