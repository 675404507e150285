#include "tests/emulator/emulator.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <span>

#include "tests/emulator/arithmetic.h"
#include "tests/emulator/numbers.h"
#include "tests/emulator/warp.h"
#include "tests/emulator/watcher.h"

namespace emulator {
namespace {

// A generic address has its space in its top byte.
enum class Space : uint8_t { kGlobal, kShared, kLocal, kGeneric };
constexpr int kSpaceShift = 56;

enum class Kind : uint8_t {
  kCompute,
  kMove,
  kLoad,
  kStore,
  kBranch,
  kCopy,
  kCommit,
  kWait,
  // Those from here on stop a thread, until others have come too.
  kWarp,
  kBarrier,
  kReturn,
};

// An instruction, decoded once for all threads.
struct Step {
  explicit Step(const Instruction& from);

  const Instruction* instruction;
  Kind kind = Kind::kCompute;
  Operation operation;
  Type type = {};
  Space space = Space::kGeneric;
  bool is_constant = false;
};

Step::Step(const Instruction& from) : instruction(&from) {
  static const std::map<std::string, Kind> kinds = {
      {"mov", Kind::kMove},   {"ld", Kind::kLoad},       {"st", Kind::kStore},
      {"bra", Kind::kBranch}, {"cp", Kind::kCopy},       {"shfl", Kind::kWarp},
      {"mma", Kind::kWarp},   {"ldmatrix", Kind::kWarp}, {"bar", Kind::kBarrier},
      {"ret", Kind::kReturn}};
  if (const std::vector<Type> types = TypesIn(from.modifiers); !types.empty()) type = types[0];
  if (from.Has("global")) space = Space::kGlobal;
  if (from.Has("shared")) space = Space::kShared;
  if (from.Has("local")) space = Space::kLocal;
  is_constant = from.Has("nc");
  if (from.opcode == "cvta") {
    const uint64_t tag = static_cast<uint64_t>(space) << kSpaceShift;
    operation = [tag](const Sources& x) { return x[0] ^ tag; };
  } else if (!kinds.contains(from.opcode)) {
    operation = OperationOf(from);
  } else {
    kind = from.Has("commit_group") ? Kind::kCommit
           : from.Has("wait_group") ? Kind::kWait
           : from.Has("param")      ? Kind::kMove
                                    : kinds.at(from.opcode);
    if (kind == Kind::kWarp) return;
    from.AllowOnly({"global", "shared", "local", "param", "nc", "v2", "v4", "uni", "sync", "async",
                    "ca", "cg", "commit_group", "wait_group"});
  }
}

struct Thread {
  struct Copy {
    uint64_t to;
    int bytes;
  };

  uint32_t number;
  Registers registers;
  std::vector<std::byte> local;
  std::deque<std::vector<Copy>> copies = {{}};  // In groups. The last is not committed.
  size_t position = 0;
};

class Block {
 public:
  Block(const Kernel& kernel, const std::vector<Step>& steps, const Launch& launch, uint32_t number,
        Watcher& global)
      : steps_(steps),
        launch_(launch),
        number_(number),
        global_(global),
        shared_bytes_(launch.shared_bytes) {
    for (uint32_t i = 0; i < launch.threads; ++i) {
      Registers registers = kernel.registers;
      registers[kThreadSlot] = i;
      registers[kBlockSlot] = number;
      std::ranges::copy(launch.arguments, &registers[kFirstParameterSlot]);
      threads_.push_back(
          {i, std::move(registers), std::vector(kernel.local_bytes, std::byte{0xff})});
    }
  }

  void Run() try {
    while (true) {
      for (size_t first = 0; first < threads_.size(); first += kLanes) {
        RunWarp(
            std::span(threads_).subspan(first, std::min<size_t>(kLanes, threads_.size() - first)));
      }
      const auto waiting = std::ranges::find(threads_, Kind::kBarrier,
                                             [&](const Thread& thread) { return KindAt(thread); });
      if (waiting == threads_.end()) return;
      RequireTogether(threads_, *waiting);
      for (Thread& thread : threads_) ++thread.position;
      ++phase_;
    }
  } catch (const Fault& fault) {
    throw Fault(std::string(fault.what()) + ": thread " + std::to_string(current_->number) +
                " of block " + std::to_string(number_) + ", at " +
                steps_[current_->position].instruction->text);
  }

 private:
  Kind KindAt(const Thread& thread) const { return steps_[thread.position].kind; }

  void RequireTogether(std::span<Thread> team, Thread& one) {
    current_ = &one;
    for (const Thread& other : team) {
      if (other.position != one.position) {
        throw Fault("thread " + std::to_string(other.number) + " does not arrive");
      }
    }
  }

  // Until each lane is at a barrier or at its end.
  void RunWarp(std::span<Thread> lanes) {
    while (true) {
      for (Thread& thread : lanes) RunAlone(thread);
      const auto waiting =
          std::ranges::find(lanes, Kind::kWarp, [&](const Thread& lane) { return KindAt(lane); });
      if (waiting == lanes.end()) return;
      RequireTogether(lanes, *waiting);
      if (lanes.size() < kLanes) throw Fault("the warp is not whole");
      Warp warp;
      std::ranges::transform(lanes, warp.begin(), [](Thread& lane) { return &lane.registers; });
      RunTogether(*steps_[waiting->position].instruction, warp);
      for (Thread& thread : lanes) ++thread.position;
    }
  }

  void RunTogether(const Instruction& instruction, const Warp& warp) {
    if (instruction.opcode == "shfl") return Shuffle(instruction, warp);
    if (instruction.opcode == "mma") return MultiplyMatrices(instruction, warp);
    LoadMatrices(instruction, warp, [&](uint64_t address) {
      MatrixRow row;
      std::memcpy(&row, Locate(Space::kShared, address, sizeof row), sizeof row);
      shared_.Read(address, sizeof row, {number_, Actor::kSeveral, phase_});
      return row;
    });
  }

  void RunAlone(Thread& thread) {
    current_ = &thread;
    for (;; ++thread.position) {
      const Step& step = steps_.at(thread.position);
      const Instruction& instruction = *step.instruction;
      if (instruction.predicate &&
          (thread.registers[*instruction.predicate] & 1) != instruction.runs_when) {
        continue;
      }
      if (step.kind >= Kind::kWarp) return;
      Execute(step, instruction.operands, thread.registers);
    }
  }

  void Execute(const Step& step, const std::vector<Operand>& operands, Registers& registers) {
    switch (step.kind) {
      case Kind::kMove:
        return Move(step.type.bits, operands[0].slots, operands[1].slots, registers);
      case Kind::kLoad:
        return Transfer(step, operands[1].Value(registers), operands[0].slots);
      case Kind::kStore:
        return Transfer(step, operands[0].Value(registers), operands[1].slots);
      case Kind::kBranch:
        current_->position = operands[0].Value(registers) - 1;
        return;
      case Kind::kCopy:
        if (operands.size() != 3) throw Fault("a copy that fills with zeros is not emulated");
        return StartCopy(operands[0].Value(registers), operands[1].Value(registers),
                         operands[2].Value(registers));
      case Kind::kCommit:
        current_->copies.emplace_back();
        return;
      case Kind::kWait:
        return WaitForCopies(operands[0].Value(registers));
      default:
        Sources sources = {};
        for (size_t i = 1; i < operands.size(); ++i) sources[i - 1] = operands[i].Value(registers);
        registers[operands[0].slots[0]] = step.operation(sources);
    }
  }

  // Either side may be a vector of equal parts, lowest first.
  static void Move(int bits, const std::vector<Slot>& to, const std::vector<Slot>& from,
                   Registers& registers) {
    const Type part = {bits / static_cast<int>(from.size())};
    uint64_t word = 0;
    for (size_t i = 0; i < from.size(); ++i)
      word |= part.Extend(registers[from[i]]) << i * part.bits;
    for (size_t i = 0; i < to.size(); ++i) registers[to[i]] = word >> i * bits / to.size();
  }

  void Transfer(const Step& step, uint64_t address, const std::vector<Slot>& slots) {
    Space space = step.space;
    if (space == Space::kGeneric) {
      space = static_cast<Space>(address >> kSpaceShift);
      address &= (uint64_t{1} << kSpaceShift) - 1;
    }
    const int size = step.type.bytes();
    const int bytes = size * slots.size();
    std::byte* memory = Locate(space, address, bytes);
    if (space != Space::kLocal) {
      Watcher& watcher = space == Space::kShared ? shared_ : global_;
      step.kind == Kind::kStore ? watcher.Write(address, bytes, Now())
      : step.is_constant        ? watcher.ReadAsConstant(address, bytes)
                                : watcher.Read(address, bytes, Now());
    }
    for (const Slot slot : slots) {
      uint64_t& word = current_->registers[slot];
      if (step.kind == Kind::kStore) {
        std::memcpy(memory, &word, size);
      } else {
        std::memcpy(&word, memory, size);
        word = step.type.Extend(word);
      }
      memory += size;
    }
  }

  // The bytes move at once, but the watcher lets nobody see them yet.
  void StartCopy(uint64_t to, uint64_t from, int bytes) {
    std::memcpy(Locate(Space::kShared, to, bytes), Locate(Space::kGlobal, from, bytes), bytes);
    global_.ReadAsConstant(from, bytes);
    shared_.StartCopy(to, bytes, Now());
    current_->copies.back().push_back({to, bytes});
  }

  void WaitForCopies(size_t groups_left) {
    for (auto& groups = current_->copies; groups.size() > groups_left + 1; groups.pop_front()) {
      for (const auto [to, bytes] : groups.front()) shared_.FinishCopy(to, bytes, Now());
    }
  }

  std::byte* Locate(Space space, uint64_t address, uint64_t bytes) {
    if (address % bytes != 0) throw Fault("misaligned address");
    const auto holds = [&](const Launch::Range& range) {
      return bytes <= range.bytes && address - range.start <= range.bytes - bytes;
    };
    if (space == Space::kGlobal) {
      if (std::ranges::any_of(launch_.memory, holds)) return reinterpret_cast<std::byte*>(address);
    } else {
      std::vector<std::byte>& window = space == Space::kShared ? shared_bytes_ : current_->local;
      if (holds({kWindowStart, window.size()})) return &window[address - kWindowStart];
    }
    throw Fault("address out of bounds");
  }

  Actor Now() const { return {number_, current_->number, phase_}; }

  const std::vector<Step>& steps_;
  const Launch& launch_;
  const uint32_t number_;
  Watcher& global_;
  Watcher shared_ = {"shared memory", /*starts_unset=*/true};
  std::vector<std::byte> shared_bytes_;
  std::vector<Thread> threads_;
  Thread* current_ = nullptr;
  uint32_t phase_ = 1;
};

}  // namespace

void Run(const Kernel& kernel, const Launch& launch) {
  if (std::ssize(launch.arguments) != kernel.parameters) throw Fault("wrong number of arguments");
  if (kernel.threads != 0 && kernel.threads != launch.threads) {
    throw Fault("wrong number of threads");
  }
  std::vector<Step> steps;
  for (const Instruction& instruction : kernel.instructions) {
    try {
      steps.emplace_back(instruction);
    } catch (const Fault& fault) {
      throw Fault(fault.what() + (": " + instruction.text));
    }
  }
  Watcher global("global memory", /*starts_unset=*/false);
  for (uint32_t block = 0; block < launch.blocks; ++block) {
    Block(kernel, steps, launch, block, global).Run();
  }
}

}  // namespace emulator
