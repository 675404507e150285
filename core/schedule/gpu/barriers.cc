#include "core/schedule/gpu/barriers.h"

#include <algorithm>
#include <compare>
#include <utility>

#include "core/schedule/gpu/blocks.h"

namespace kdyno::gpu {
namespace {

struct Use {
  std::string buffer;
  Touch touch;
  int section;

  auto operator<=>(const Use&) const = default;
};
using Uses = std::set<Use>;

// A section never conflicts with itself. If it comes back to an element, it does so with the same
// thread, or else another section has read the element in between.
bool Conflict(const Uses& earlier, const Uses& later) {
  return std::ranges::any_of(earlier, [&](const Use& a) {
    return std::ranges::any_of(later, [&](const Use& b) {
      return a.buffer == b.buffer && a.section != b.section &&
             (a.touch == Touch::kWrite || b.touch == Touch::kWrite);
    });
  });
}

bool HasBarrier(const Statement& statement) {
  bool has = false;
  Walk(statement, [&](const Statement& inner) {
    const auto* instruction = std::get_if<GpuInstruction>(&inner);
    has |= instruction && instruction->opcode == Opcode::kBarSync;
  });
  return has;
}

class Inserter {
 public:
  explicit Inserter(std::set<std::string> safe) : safe_(std::move(safe)) {}

  // `open` are the uses since the last barrier, before the block and then after it.
  void Run(Block& block, Uses& open) {
    for (auto statement = block.begin(); statement != block.end(); ++statement) {
      const auto run_whole = [&](Uses uses) {
        if (Conflict(open, uses)) {
          statement = block.emplace(statement, GpuInstruction{Opcode::kBarSync}) + 1;
          open.clear();
        }
        open.merge(uses);
      };
      if (IsSection(*statement)) {
        run_whole(UsesOf(*statement));
      } else if (auto* loop = std::get_if<For>(&*statement)) {
        const int first = sections_;
        const auto iterate = [&](Uses& uses) {
          sections_ = first;
          Run(loop->body, uses);
        };
        Uses own;
        iterate(own);
        // Again, for what one iteration leaves to the next.
        if (loop->var.extent > 1) iterate(own);
        if (HasBarrier(*statement)) {
          iterate(open);
          open.merge(own);
        } else {
          run_whole(std::move(own));  // So that any barrier comes before it, and only once.
        }
      } else if (auto* branch = std::get_if<If>(&*statement)) {
        Uses skipped = open;
        Run(branch->then, open);
        Run(branch->otherwise, skipped);
        open.merge(skipped);
      } else if (auto* allocate = std::get_if<Allocate>(&*statement)) {
        Run(allocate->body, open);
      } else if (std::get<GpuInstruction>(*statement).opcode == Opcode::kBarSync) {
        open.clear();
      }
    }
  }

 private:
  Uses UsesOf(const Statement& section) {
    Uses uses;
    WalkElements(section, [&](const Expr::Read& element, Touch touch) {
      if (!safe_.contains(element.tensor)) uses.insert({element.tensor, touch, sections_});
    });
    ++sections_;
    return uses;
  }

  const std::set<std::string> safe_;
  int sections_ = 0;
};

}  // namespace

void InsertBarriers(Block& block, std::set<std::string> safe) {
  Walk(block, [&](const Statement& statement) {
    const auto* allocate = std::get_if<Allocate>(&statement);
    if (allocate && !allocate->shared) safe.insert(allocate->buffer.name);
  });
  Uses open;
  Inserter(std::move(safe)).Run(block, open);
}

}  // namespace kdyno::gpu
