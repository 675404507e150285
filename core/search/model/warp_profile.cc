#include "core/search/model/warp_profile.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "core/schedule/gpu/blocks.h"
#include "core/schedule/plan.h"
#include "core/schedule/tensor_intrinsic.h"

namespace kdyno::search {
namespace {

using Opcode = GpuInstruction::Opcode;

constexpr int64_t kSectorBytes = 32;
constexpr int64_t kWordBytes = 4;
constexpr int64_t kBanks = 32;
constexpr double kOperationsInACall = 10;

class Profiler {
 public:
  Profiler(const GpuProgram& program, int64_t threads) : lanes_(std::min(threads, kWarpSize)) {
    for (const auto* group : {&program.inputs, &program.outputs, &program.temporaries}) {
      for (const Buffer& buffer : *group) places_[buffer.name] = {&buffer, false};
    }
  }

  void Visit(const Block& block) {
    for (const Statement& statement : block) {
      std::visit([&](const auto& node) { Visit(node); }, statement);
    }
  }

  WarpProfile profile;

 private:
  struct Place {
    const Buffer* buffer;
    bool shared;
  };

  void Visit(const For& loop) {
    if (gpu::IsThread(loop.var)) return Visit(loop.body);
    profile.pipeline_stages = std::max(profile.pipeline_stages, loop.pipeline_stages);
    const std::vector<Var> outer = unrolled_;
    const double runs = std::exchange(runs_, runs_ * loop.var.extent);
    if (IsExpanded(loop.type)) {
      unrolled_.push_back(loop.var);
    } else {
      unrolled_.clear();
      profile.branches += runs_;
    }
    Visit(loop.body);
    unrolled_ = outer;
    runs_ = runs;
  }

  void Visit(const If& branch) {
    profile.branches += runs_;
    const std::vector<Var> outer = std::exchange(unrolled_, {});
    Visit(branch.then);
    unrolled_ = outer;
  }

  void Visit(const Allocate& allocate) {
    if (allocate.shared) places_[allocate.buffer.name] = {&allocate.buffer, true};
    Visit(allocate.body);
  }

  void Visit(const Store& store) {
    double operations = 0;
    Walk(store.value, [&](const Expr& node) {
      if (const auto* read = node.As<Expr::Read>()) Access(*read);
      if (node.As<Expr::Guarded>()) profile.branches += runs_;
      if (node.As<Expr::Call>()) operations += kOperationsInACall;
      // Products fuse with their sums, and the casts of factors are shared.
      const auto* apply = node.As<Expr::Apply>();
      operations +=
          apply && apply->primitive != Primitive::kMul && apply->primitive != Primitive::kCast;
    });
    profile.arithmetic += runs_ * operations;
    Access(store.element);
  }

  void Visit(const GpuInstruction& instruction) {
    const Opcode opcode = instruction.opcode;
    if (opcode == Opcode::kBarSync) profile.barriers += runs_;
    if (opcode == Opcode::kShflXor) profile.arithmetic += 2 * runs_;
    if (opcode == Opcode::kMma) {
      profile.multiplications += runs_ * (instruction.read.size() - instruction.written.size()) / 6;
    }
    if (opcode == Opcode::kLdmatrix || opcode == Opcode::kLdmatrixTrans) {
      Access(instruction.read[0], kGpuVectorBytes);
    }
    if (opcode == Opcode::kCpAsync) {
      Access(instruction.read[0], instruction.immediate);
      Access(instruction.written[0], instruction.immediate);
    }
  }

  void Visit(const Prefetch&) {}
  void Visit(const IntrinsicCall&) {}

  // With no `bytes`, it is an element that may be merged with its neighbours.
  void Access(const Expr::Read& element, int64_t bytes = 0) {
    const auto found = places_.find(element.tensor);
    if (found == places_.end()) return;
    const auto& [buffer, shared] = found->second;
    const int64_t size = InfoOf(buffer->dtype).size;
    const Index offset = buffer->Offset(element.subscripts);
    double requests = runs_;
    for (const Var& var : unrolled_) {
      if (!offset.Uses(var.name)) requests /= var.extent;
      if (bytes != 0 || offset.StrideOf(var.name) != 1) continue;
      int64_t width = std::gcd(var.extent, kGpuVectorBytes / size);
      while (Mod(offset - var, width) != 0) width /= 2;
      requests /= width;
      bytes = width * size;
    }

    bytes = std::max(bytes, size);
    std::set<int64_t> starts;
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      const auto value_of = [&](const Var& var) { return gpu::IsThread(var) ? lane : 0; };
      starts.insert(Evaluate(offset, value_of) * size);
    }
    // An element before its buffer is behind a guard, and then only distances matter.
    const int64_t shift = DivideUp(std::max<int64_t>(0, -*starts.begin()), 128) * 128;
    const int64_t unit = shared ? kWordBytes : kSectorBytes;
    std::set<int64_t> units;
    for (const int64_t start : starts) {
      for (int64_t at = 0; at < bytes; at += unit) units.insert((start + shift + at) / unit);
    }
    if (!shared) {
      profile.global_requests += requests;
      profile.sectors += requests * units.size();
      profile.wanted_bytes += requests * starts.size() * bytes;
      return;
    }
    std::array<int64_t, kBanks> words = {};
    for (const int64_t word : units) ++words[word % kBanks];
    profile.shared_requests += requests;
    profile.wavefronts += requests * std::ranges::max(words);
    profile.least_wavefronts += requests * DivideUp(units.size(), kBanks);
  }

  const int64_t lanes_;
  std::map<std::string, Place, std::less<>> places_;  // All but threads' own.
  double runs_ = 1;
  std::vector<Var> unrolled_;  // The loops around, back to the last branch. They share accesses.
};

}  // namespace

WarpProfile ProfileOf(const GpuLaunch& launch, const GpuProgram& program) {
  Profiler profiler(program, launch.threads);
  profiler.Visit(launch.body);
  return profiler.profile;
}

}  // namespace kdyno::search
