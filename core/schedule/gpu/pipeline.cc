#include "core/schedule/gpu/pipeline.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/schedule/gpu/blocks.h"

namespace kdyno::gpu {
namespace {

// What an iteration fetches, taken out of its body.
struct Fetch {
  Buffer buffer;
  Statement statement;
};

bool Writes(const Statement& statement, const std::string& buffer) {
  bool writes = false;
  WalkElements(statement, [&](const Expr::Read& element, Touch touch) {
    writes |= touch == Touch::kWrite && element.tensor == buffer;
  });
  return writes;
}

// A stage's buffer is allocated just before it is computed, and until the end of the body.
void TakeFetches(Block& body, const Buffers& constants, std::vector<Fetch>& fetches) {
  auto* allocate = body.empty() ? nullptr : std::get_if<Allocate>(&body.back());
  if (allocate == nullptr) return;
  Block& inside = allocate->body;
  const std::string& name = allocate->buffer.name;
  bool is_fetch = allocate->shared && Writes(inside[0], name) &&
                  std::ranges::count_if(inside, [&](auto& one) { return Writes(one, name); }) == 1;
  WalkElements(inside[0], [&](const Expr::Read& element, Touch touch) {
    is_fetch &=
        touch == Touch::kWrite ? element.tensor == name : constants.contains(element.tensor);
  });
  if (!is_fetch) return TakeFetches(inside, constants, fetches);
  fetches.push_back({allocate->buffer, std::move(inside[0])});
  Block rest(std::make_move_iterator(inside.begin() + 1), std::make_move_iterator(inside.end()));
  TakeFetches(rest, constants, fetches);
  body.pop_back();
  Append(std::move(rest), body);
}

class Pipeliner {
 public:
  Pipeliner(const Buffers& constants, const Gpu& gpu) : constants_(constants), gpu_(gpu) {}

  // `repeats` tells whether a loop is around the block.
  void Run(Block& block, bool repeats) {
    for (Statement& statement : block) {
      if (IsSection(statement)) continue;
      auto* loop = std::get_if<For>(&statement);
      for (Block* inner : BlocksOf(statement)) Run(*inner, repeats || loop);
      if (loop == nullptr || std::min(loop->pipeline_stages, loop->var.extent) < 2) continue;
      std::vector<Fetch> fetches;
      TakeFetches(loop->body, constants_, fetches);
      if (!fetches.empty()) statement = Overlap(std::move(*loop), std::move(fetches), repeats);
    }
  }

  std::set<std::string> buffers;

 private:
  Statement Overlap(For loop, std::vector<Fetch> fetches, bool repeats) {
    const int64_t stages = std::min(loop.pipeline_stages, loop.var.extent);
    const Index copy = Mod(loop.var, stages);
    Block start;   // Of the fetches for the iteration `loop.var`.
    Block finish;  // Of those that go through registers.
    std::vector<Buffer> registers;
    for (Fetch& fetch : fetches) {
      if (std::optional<Block> copies =
              gpu_.HasAsyncCopies() ? FetchAsynchronously(fetch.statement, fetch.buffer, constants_)
                                    : std::nullopt) {
        Append(*std::move(copies), start);
      } else {
        StagedFetch halves = FetchThroughRegisters(fetch.statement, fetch.buffer);
        Append(std::move(halves.load), start);
        Append(std::move(halves.store), finish);
        registers.push_back(halves.registers);
      }
      for (Block* block : {&start, &finish, &loop.body})
        SelectCopy(*block, fetch.buffer.name, copy);
    }

    const bool asynchronous = registers.size() < fetches.size();
    // Fetches for `iteration`, with `work` between the two halves. A group is committed even if it
    // is empty, so that the number to wait for never changes.
    const auto fetch_around = [&](const Index& iteration, Block work) {
      const Conditions exists = {loop.var.extent - 1 - iteration};
      Block block = When(exists, Substitute(start, {{loop.var.name, iteration}}));
      if (asynchronous) block.emplace_back(GpuInstruction{Opcode::kCommitGroup});
      Append(std::move(work), block);
      if (!finish.empty())
        Append(When(exists, Substitute(finish, {{loop.var.name, iteration}})), block);
      for (const Buffer& buffer : registers) block = {Allocate{buffer, std::move(block)}};
      return block;
    };

    const Var first = {loop.var.name + ".first", stages - 1};
    Block result = {For{first, 0, first.extent, IterType::kSerial, "", fetch_around(first, {})}};
    Block body;
    if (asynchronous) {
      body.emplace_back(GpuInstruction{.opcode = Opcode::kWaitGroup, .immediate = stages - 2});
    }
    body.emplace_back(GpuInstruction{Opcode::kBarSync});
    Append(fetch_around(Index(loop.var) + (stages - 1), std::move(loop.body)), body);
    loop.body = std::move(body);
    result.emplace_back(std::move(loop));
    // The next time's first fetches overwrite what the last iterations use.
    if (repeats) result.emplace_back(GpuInstruction{Opcode::kBarSync});

    for (Fetch& fetch : fetches) {
      buffers.insert(fetch.buffer.name);
      AddCopies(fetch.buffer, stages);
      result = {Allocate{fetch.buffer, std::move(result), /*shared=*/true}};
    }
    return std::move(result[0]);
  }

  const Buffers& constants_;
  const Gpu& gpu_;
};

}  // namespace

std::set<std::string> Pipeline(Block& block, const Buffers& constants, const Gpu& gpu) {
  Pipeliner pipeliner(constants, gpu);
  pipeliner.Run(block, /*repeats=*/false);
  return std::move(pipeliner.buffers);
}

}  // namespace kdyno::gpu
