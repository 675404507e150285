#include "tests/emulator/warp.h"

#include <map>

#include "tests/emulator/numbers.h"

namespace emulator {
namespace {

// Four neighbouring lanes are a group, and hold one row between them.
constexpr int kMembers = 4;
constexpr int kGroups = kLanes / kMembers;

// Rows of A or columns of B, each along k.
using Factor = std::array<std::array<double, 32>, 16>;

// A lane's registers go through the rows first, eight at a time, and then along k.
Factor Gather(const Operand& fragment, Type type, int rows, int depth, const Warp& warp) {
  const int per_register = 32 / type.bits;
  if (std::ssize(fragment.slots) * per_register * kLanes != rows * depth) {
    throw Fault("a fragment has the wrong number of registers");
  }
  Factor factor;
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int r = 0; r < std::ssize(fragment.slots); ++r) {
      const int row = lane / kMembers + kGroups * (r % (rows / kGroups));
      const int k = per_register * (lane % kMembers + kMembers * (r / (rows / kGroups)));
      for (int i = 0; i < per_register; ++i) {
        factor[row][k + i] = type.Decode((*warp[lane])[fragment.slots[r]] >> i * type.bits);
      }
    }
  }
  return factor;
}

}  // namespace

void Shuffle(const Instruction& instruction, const Warp& warp) {
  instruction.AllowOnly({"sync", "bfly"});
  const std::vector<Operand>& operands = instruction.operands;
  std::array<uint64_t, kLanes> values;
  for (uint32_t lane = 0; lane < kLanes; ++lane) {
    const uint32_t segment = operands[3].Value(*warp[lane]) >> 8 & 31;
    const uint32_t last = (lane & segment) | (operands[3].Value(*warp[lane]) & 31 & ~segment);
    const uint32_t source = lane ^ (operands[2].Value(*warp[lane]) & 31);
    if (~static_cast<uint32_t>(operands[4].Value(*warp[lane])) != 0) {
      throw Fault("a shuffle among part of a warp is not emulated");
    }
    values[lane] = operands[1].Value(*warp[source <= last ? source : lane]);
  }
  for (int lane = 0; lane < kLanes; ++lane) (*warp[lane])[operands[0].slots[0]] = values[lane];
}

void LoadMatrices(const Instruction& instruction, const Warp& warp,
                  const std::function<MatrixRow(uint64_t)>& read_shared) {
  instruction.AllowOnly({"sync", "aligned", "m8n8", "x1", "x2", "x4", "trans", "shared"});
  const std::vector<Slot>& results = instruction.operands[0].slots;
  const bool transposes = instruction.Has("trans");
  std::array<MatrixRow, kLanes> rows;
  for (size_t lane = 0; lane < kGroups * results.size(); ++lane) {
    rows[lane] = read_shared(instruction.operands[1].Value(*warp[lane]));
  }
  for (size_t matrix = 0; matrix < results.size(); ++matrix) {
    const auto at = [&](int row, int column) -> uint32_t {
      return transposes ? rows[kGroups * matrix + column][row]
                        : rows[kGroups * matrix + row][column];
    };
    for (int lane = 0; lane < kLanes; ++lane) {
      const int row = lane / kMembers;
      const int column = 2 * (lane % kMembers);
      (*warp[lane])[results[matrix]] = at(row, column) | at(row, column + 1) << 16;
    }
  }
}

void MultiplyMatrices(const Instruction& instruction, const Warp& warp) {
  static const std::map<std::string, std::pair<int, int>> shapes = {
      {"m8n8k16", {8, 16}}, {"m16n8k8", {16, 8}}, {"m16n8k16", {16, 16}}, {"m16n8k32", {16, 32}}};
  const auto shape = shapes.find(instruction.modifiers.at(2));
  const std::vector<Type> types = TypesIn(instruction.modifiers);
  if (shape == shapes.end() || instruction.modifiers.at(3) != "row" ||
      instruction.modifiers.at(4) != "col" || types.at(0).bits != 32 || types.at(3).bits != 32) {
    throw Fault("this shape is not emulated");
  }
  instruction.AllowOnly({"sync", "aligned", shape->first, "row", "col"});
  const auto [rows, depth] = shape->second;
  const Factor a = Gather(instruction.operands[1], types[1], rows, depth, warp);
  const Factor b = Gather(instruction.operands[2], types[2], kGroups, depth, warp);
  for (int lane = 0; lane < kLanes; ++lane) {
    Registers& registers = *warp[lane];
    std::array<uint64_t, 4> sums;
    for (int i = 0; i < rows / 4; ++i) {
      const int row = lane / kMembers + kGroups * (i / 2);
      const int column = 2 * (lane % kMembers) + i % 2;
      double sum = types[3].Decode(registers[instruction.operands[3].slots.at(i)]);
      for (int k = 0; k < depth; ++k) sum += a[row][k] * b[column][k];
      // Integers wrap.
      sums[i] = types[0].is_float() ? types[0].Encode(sum) : static_cast<int64_t>(sum);
    }
    for (int i = 0; i < rows / 4; ++i) registers[instruction.operands[0].slots.at(i)] = sums[i];
  }
}

}  // namespace emulator
