#include "core/search/model/profile.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>

#include "core/schedule/tensor_intrinsic.h"

namespace kdyno::search {
namespace {

constexpr double kLineBytes = 64;
constexpr size_t kMostPoints = 81;

// Values of the enclosing loops' variables, which stand for `weight` iterations.
struct Point {
  std::vector<int64_t> values;
  double weight;
};
using Points = std::vector<Point>;

double WeightOf(const Points& points) {
  double weight = 0;
  for (const Point& point : points) weight += point.weight;
  return weight;
}

// Whether a bound or a condition inside the loop depends on its variable.
bool Steers(const For& loop) {
  bool steers = false;
  const auto uses = [&](const Index& index) { return index.Uses(loop.var.name); };
  Walk(loop.body, [&](const Statement& statement) {
    if (const auto* inner = std::get_if<For>(&statement)) {
      steers = steers || uses(inner->begin) || uses(inner->end);
    } else if (const auto* branch = std::get_if<If>(&statement)) {
      steers = steers || std::ranges::any_of(branch->conditions, uses);
    }
  });
  return steers;
}

// Borders and tails lie at a loop's ends, so its first, middle and last iterations stand for all.
class Profiler {
 public:
  Profile Run(const Program& program) && {
    for (const auto* buffers : {&program.inputs, &program.outputs}) {
      for (const Buffer& buffer : *buffers) buffers_[buffer.name] = {&buffer, false};
    }
    Visit(program.body, {{{}, 1}});
    profile_.statements = ExpandedSize(program.body);
    return std::move(profile_);
  }

 private:
  struct Place {
    const Buffer* buffer;
    bool temporary;
  };

  int64_t Evaluate(const Index& index, const std::vector<int64_t>& values) const {
    return kdyno::Evaluate(index, [&](const Var& var) -> int64_t {
      for (size_t i = loops_.size(); i-- > 0;) {
        if (loops_[i]->var.name == var.name) return values[i];
      }
      return 0;
    });
  }

  void Visit(const Block& block, const Points& points) {
    if (points.empty()) return;
    for (const Statement& statement : block) {
      std::visit([&](const auto& node) { Visit(node, points); }, statement);
    }
  }

  void Visit(const For& loop, const Points& points) {
    const bool ends_matter = 3 * points.size() <= kMostPoints && Steers(loop);
    Points inner;
    for (const Point& point : points) {
      const int64_t begin = Evaluate(loop.begin, point.values);
      const int64_t trips = Evaluate(loop.end, point.values) - begin;
      const auto add = [&](int64_t iteration, int64_t count) {
        if (count <= 0) return;
        inner.push_back({point.values, point.weight * count});
        inner.back().values.push_back(begin + iteration);
      };
      const int64_t ends = ends_matter && trips > 1 ? 1 : 0;
      add(0, ends);
      add(trips / 2, trips - 2 * ends);
      add(trips - 1, ends);
    }
    loops_.push_back(&loop);
    levels_.push_back({loop.type, WeightOf(inner) / WeightOf(points)});
    Visit(loop.body, inner);
    levels_.pop_back();
    loops_.pop_back();
  }

  void Visit(const If& branch, const Points& points) {
    const bool in_body = !loops_.empty() && IsExpanded(loops_.back()->type);
    guards_ += in_body;
    for (const bool side : {true, false}) {
      Points taken;
      for (const Point& point : points) {
        const auto holds = [&](const Index& index) { return Evaluate(index, point.values) >= 0; };
        if (std::ranges::all_of(branch.conditions, holds) == side) taken.push_back(point);
      }
      const std::vector<Site::Level> levels = levels_;
      Narrow(branch.conditions, WeightOf(taken) / WeightOf(points));
      Visit(side ? branch.then : branch.otherwise, taken);
      levels_ = levels;
    }
    guards_ -= in_body;
  }

  // Charges a branch's share to the innermost serial loop that decides it. Masked lanes and
  // unrolled copies take their time whether or not they are wanted.
  void Narrow(const Conditions& conditions, double share) {
    for (size_t i = loops_.size(); i-- > 0;) {
      const auto uses = [&](const Index& index) { return index.Uses(loops_[i]->var.name); };
      if (!std::ranges::any_of(conditions, uses)) continue;
      if (!IsExpanded(levels_[i].type)) levels_[i].trips *= share;
      return;
    }
  }

  void Visit(const Allocate& allocate, const Points& points) {
    buffers_[allocate.buffer.name] = {&allocate.buffer, true};
    profile_.temporary_bytes = std::max<double>(profile_.temporary_bytes, allocate.buffer.bytes());
    Visit(allocate.body, points);
  }

  void Visit(const Prefetch&, const Points& points) { profile_.prefetches += WeightOf(points); }

  void Visit(const GpuInstruction&, const Points&) {}

  void Visit(const Store& store, const Points&) {
    Site site = {.levels = levels_, .accesses = {AccessOf(store.element, 1)}};
    site.guarded = guards_ > 0;
    std::vector<const Expr::Read*> reads = {&store.element};
    Walk(store.value, [&](const Expr& node) {
      site.guarded |= node.As<Expr::Guarded>() != nullptr;
      site.operations += node.As<Expr::Apply>() || node.As<Expr::Call>();
      const auto* read = node.As<Expr::Read>();
      if (read == nullptr) return;
      const auto same = std::ranges::find_if(reads, [&](const Expr::Read* other) {
        return other->tensor == read->tensor && other->subscripts == read->subscripts;
      });
      site.accumulates |= same == reads.begin();
      if (same != reads.end()) return;
      reads.push_back(read);
      site.accesses.push_back(AccessOf(*read, 1));
    });
    if (site.accumulates && site.operations > 1) --site.operations;
    profile_.sites.push_back(std::move(site));
  }

  void Visit(const IntrinsicCall& call, const Points&) {
    const std::vector<Tensor> tensors = (*FindTensorIntrinsic(call.intrinsic))->meaning.Arguments();
    Site site = {.levels = levels_, .operations = 1, .accumulates = true, .intrinsic = true};
    site.guarded = guards_ > 0;
    for (size_t i = tensors.size(); i-- > 0;) {
      site.accesses.push_back(AccessOf(call.operands[i], tensors[i].elements()));
    }
    profile_.sites.push_back(std::move(site));
  }

  // A stride that varies, as in a fused loop, is averaged over the loop.
  Site::Access AccessOf(const Expr::Read& read, int64_t elements) const {
    const auto& [buffer, temporary] = buffers_.at(read.tensor);
    const int64_t size = InfoOf(buffer->dtype).size;
    Site::Access access = {{}, size, size * elements, buffer->bytes(), temporary};
    const Index offset = buffer->Offset(read.subscripts);
    std::vector<int64_t> values(loops_.size());
    const int64_t first = Evaluate(offset, values);
    for (size_t i = 0; i < loops_.size(); ++i) {
      double stride = 0;
      if (offset.Uses(loops_[i]->var.name)) {
        values[i] = std::max<int64_t>(1, loops_[i]->var.extent - 1);
        stride = std::max(1.0, std::abs(Evaluate(offset, values) - first) * 1.0 * size / values[i]);
        values[i] = 0;
      }
      access.strides.push_back(stride);
    }
    return access;
  }

  std::map<std::string, Place, std::less<>> buffers_;
  std::vector<const For*> loops_;
  std::vector<Site::Level> levels_;
  int guards_ = 0;
  Profile profile_;
};

}  // namespace

double Site::Access::Footprint(size_t level, const std::vector<Level>& levels) const {
  std::vector<std::pair<double, double>> steps;  // Each a stride, and how often it is taken.
  for (size_t i = level; i < levels.size(); ++i) {
    if (strides[i] > 0 && levels[i].trips > 1) steps.emplace_back(strides[i], levels[i].trips);
  }
  std::ranges::sort(steps);
  // A run of memory, repeated. A step that lands within the last repetition only lengthens that.
  double run = dense_bytes;
  double repeats = 1;
  double stride = 0;
  double count = 1;
  for (const auto& [step, trips] : steps) {
    if (stride == 0 && step <= std::max(run, kLineBytes)) {
      run += step * (trips - 1);
    } else if (step <= stride * count) {
      count += step / stride * (trips - 1);
    } else {
      repeats *= std::exchange(count, trips);
      stride = step;
    }
  }
  const auto in_lines = [](double bytes) { return std::ceil(bytes / kLineBytes) * kLineBytes; };
  return std::min(in_lines(run) * repeats * count, in_lines(buffer_bytes));
}

double Site::Executions() const {
  double executions = 1;
  for (const Level& level : levels) executions *= level.trips;
  return executions;
}

Profile ProfileOf(const Program& program) { return Profiler().Run(program); }

}  // namespace kdyno::search
