#include "core/codegen/index_bits.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "core/schedule/gpu/blocks.h"

namespace kdyno::codegen {
namespace {

// Whether every part of it fits in 32 bits, in whatever order it is summed.
bool IsNarrow(const Index& index) {
  double magnitude = std::abs(index.constant());
  for (const auto& [atom, factor] : index.terms()) {
    if (!IsNarrow(atom->left) || !IsNarrow(atom->right)) return false;
    magnitude += 1.0 * std::abs(factor) * std::max(std::abs(atom->min), std::abs(atom->max));
  }
  return magnitude < 0x1p30;
}

}  // namespace

int IndexBits(std::initializer_list<const std::vector<Buffer>*> outside, const Block& body) {
  std::map<std::string, const Buffer*> buffers;
  for (const auto* group : outside) {
    for (const Buffer& buffer : *group) buffers[buffer.name] = &buffer;
  }
  bool narrow = true;
  const auto note = [&](const Index& index) {
    narrow &= IsNarrow(index);
    return index;
  };
  Walk(body, [&](const Statement& statement) {
    if (const auto* loop = std::get_if<For>(&statement)) note(loop->end);
    if (const auto* branch = std::get_if<If>(&statement)) {
      std::ranges::for_each(branch->conditions, note);
    }
    if (const auto* store = std::get_if<Store>(&statement))
      RewriteIndices(store->value, note, note);
    if (const auto* allocate = std::get_if<Allocate>(&statement)) {
      buffers[allocate->buffer.name] = &allocate->buffer;
    }
    if (!BlocksOf(statement).empty()) return;
    gpu::WalkElements(statement, [&](const Expr::Read& element, gpu::Touch) {
      note(buffers.at(element.tensor)->Offset(element.subscripts));
    });
  });
  return narrow ? 32 : 64;
}

}  // namespace kdyno::codegen
