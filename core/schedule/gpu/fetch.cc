#include "core/schedule/gpu/fetch.h"

#include <algorithm>
#include <utility>

#include "core/schedule/gpu/blocks.h"
#include "core/schedule/gpu/vectors.h"

namespace kdyno::gpu {
namespace {

class AsyncCopies {
 public:
  AsyncCopies(const Buffer& destination, const Buffers& sources)
      : destination_(destination), sources_(sources) {}

  // Tells whether every read became one.
  bool Convert(Block& block) const {
    return std::ranges::all_of(block, [&](Statement& statement) { return Convert(statement); });
  }

 private:
  bool Convert(Statement& statement) const {
    const auto* loop = std::get_if<For>(&statement);
    const bool is_run = loop && IsExpanded(loop->type) && loop->body.size() == 1;
    if (const auto* store = std::get_if<Store>(is_run ? &loop->body[0] : &statement)) {
      if (ReadsOf(store->value).empty()) return true;
      if (std::optional<Statement> copy = CopyOf(*store, is_run ? loop->var : Var{})) {
        statement = *std::move(copy);
        return true;
      }
    }
    const std::vector<Block*> blocks = BlocksOf(statement);
    return !blocks.empty() &&
           std::ranges::all_of(blocks, [&](Block* inner) { return Convert(*inner); });
  }

  std::optional<Statement> CopyOf(const Store& store, const Var& run) const {
    if (const auto* guarded = store.value.As<Expr::Guarded>(); guarded && run.extent == 1) {
      Block sides = {If{guarded->conditions,
                        {Store{store.element, guarded->inside}},
                        {Store{store.element, guarded->outside}}}};
      return Convert(sides) ? std::optional(sides[0]) : std::nullopt;
    }
    const auto* read = store.value.As<Expr::Read>();
    const int64_t bytes = run.extent * InfoOf(destination_.dtype).size;
    if (read == nullptr || (bytes != 4 && bytes != 8 && bytes != 16)) return std::nullopt;
    const auto to = StartOf(store.element, destination_, run);
    const auto from = StartOf(*read, sources_.at(read->tensor), run);
    if (!to || !from) return std::nullopt;
    return GpuInstruction{Opcode::kCpAsync, {*to}, {*from}, bytes};
  }

  // The first element of a dense and aligned run.
  static std::optional<Expr::Read> StartOf(const Expr::Read& element, const Buffer& buffer,
                                           const Var& run) {
    if (run.extent == 1) return element;
    const Index offset = buffer.Offset(element.subscripts);
    if (offset.StrideOf(run.name) != 1 || Mod(offset - run, run.extent) != 0) return std::nullopt;
    return Substitute(element, {{run.name, 0}});
  }

  const Buffer& destination_;
  const Buffers& sources_;
};

// Calls `change` on each store, with a number for each time that one thread runs any of them.
// Returns the first number that is left.
int64_t NumberStores(Block& block, int64_t first, const Index& iteration,
                     absl::FunctionRef<void(Store&, const Index&)> change) {
  for (Statement& statement : block) {
    if (auto* store = std::get_if<Store>(&statement)) {
      change(*store, iteration + first);
      first += iteration.max() + 1;
    }
    const auto* loop = std::get_if<For>(&statement);
    const bool counts = loop && !IsSection(statement);
    for (Block* inner : BlocksOf(statement)) {
      first = NumberStores(*inner, first,
                           counts ? iteration * loop->var.extent + loop->var : iteration, change);
    }
  }
  return first;
}

}  // namespace

std::optional<Block> FetchAsynchronously(const Statement& fetch, const Buffer& destination,
                                         const Buffers& sources) {
  Block block = HoistConditions({fetch});
  if (!AsyncCopies(destination, sources).Convert(block)) return std::nullopt;
  return block;
}

StagedFetch FetchThroughRegisters(const Statement& fetch, const Buffer& destination) {
  const std::string name = destination.name + ".next";
  StagedFetch halves = {.load = {fetch}, .store = {fetch}};
  NumberStores(halves.load, 0, 0,
               [&](Store& store, const Index& number) { store.element = {name, {number}}; });
  const int64_t count = NumberStores(halves.store, 0, 0, [&](Store& store, const Index& number) {
    store.value = {destination.dtype, Expr::Read{name, {number}}};
  });
  halves.registers = DenseBuffer(name, destination.dtype, {count});
  return halves;
}

}  // namespace kdyno::gpu
