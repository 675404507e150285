#include "core/schedule/schedule.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/schedule/build_loops.h"
#include "core/schedule/gpu/lower.h"
#include "core/schedule/nest.h"
#include "core/schedule/partition_loops.h"
#include "core/schedule/primitive_table.h"
#include "core/schedule/specialize_edges.h"

namespace kdyno {
namespace {

constexpr size_t kMostSteps = 1000;

template <typename T>
std::vector<Operand> AsOperands(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

template <typename T>
T Only(const std::vector<Operand>& made) {
  return made.empty() ? T() : std::get<T>(made[0]);
}

}  // namespace

Schedule::Schedule(const Computation& computation, std::optional<uint64_t> seed)
    : plan_(computation) {
  if (seed) random_.emplace(*seed);
}

absl::StatusOr<Schedule> Schedule::Replay(const Computation& computation, const Trace& trace,
                                          std::optional<uint64_t> seed) {
  Schedule schedule(computation, seed);
  for (const Step& step : trace) schedule.Apply(step);
  KDYNO_RETURN_IF_ERROR(schedule.status());
  return schedule;
}

Schedule Schedule::ReplayUnchecked(const Computation& computation, const Trace& trace) {
  Schedule schedule(computation);
  schedule.checks_each_step_ = false;
  for (const Step& step : trace) schedule.Apply(step);
  schedule.checks_each_step_ = true;
  return schedule;
}

absl::StatusOr<Program> Schedule::LowerTrace(const Computation& computation, const Trace& trace) {
  return ReplayUnchecked(computation, trace).Lower();
}

absl::StatusOr<GpuProgram> Schedule::LowerTrace(const Computation& computation, const Trace& trace,
                                                const Gpu& gpu) {
  return ReplayUnchecked(computation, trace).Lower(gpu);
}

std::vector<Operand> Schedule::Apply(Step step) {
  if (!status_.ok()) return {};
  absl::StatusOr<std::vector<Operand>> made = TryStep(step);
  if (!made.ok()) {
    status_ =
        WithContext(made.status(), absl::StrCat("step ", trace_.size() + 1, ", ", ToString(step)));
    return {};
  }
  trace_.push_back(std::move(step));
  return *std::move(made);
}

absl::StatusOr<std::vector<Operand>> Schedule::TryStep(Step& step) {
  if (trace_.size() == kMostSteps) return Refusal("a schedule has at most ", kMostSteps, " steps");
  KDYNO_ASSIGN_OR_RETURN(const primitives::PrimitiveSpec* spec,
                         primitives::FindPrimitive(step.primitive));
  KDYNO_ASSIGN_OR_RETURN(const primitives::Operands operands,
                         primitives::Resolve(*spec, step.operands, drawn_));
  if (spec->change) {
    if (!step.decision.empty()) return Refusal("it takes no decision");
    if (!checks_each_step_) return spec->change(plan_, operands);
    Plan changed = plan_;
    KDYNO_ASSIGN_OR_RETURN(std::vector<Operand> made, spec->change(changed, operands));
    KDYNO_RETURN_IF_ERROR(BuildLoops(changed).status());
    plan_ = std::move(changed);
    return made;
  }
  KDYNO_ASSIGN_OR_RETURN(
      step.decision, spec->sample(plan_, operands, step.decision, random_ ? &*random_ : nullptr));
  std::vector<Operand> made;
  for (const Operand& value : step.decision) {
    made.emplace_back(Sampled{std::ssize(drawn_)});
    drawn_.push_back(value);
  }
  return made;
}

absl::StatusOr<Program> Schedule::Lower() const {
  KDYNO_RETURN_IF_ERROR(status_);
  KDYNO_ASSIGN_OR_RETURN(Program program, BuildLoops(plan_));
  program.body = PartitionLoops(SpecializeEdges(program.body));
  return program;
}

absl::StatusOr<GpuProgram> Schedule::Lower(const Gpu& gpu) const {
  KDYNO_RETURN_IF_ERROR(status_);
  return gpu::Lower(plan_, gpu);
}

std::vector<Loop> Schedule::LoopsOf(std::string_view stage) const {
  std::vector<Loop> loops;
  if (const absl::StatusOr<size_t> position = plan_.FindStage(stage); position.ok()) {
    const StagePlan& found = plan_.stages[*position];
    for (const std::string& loop : found.loops) loops.push_back(found.Qualify(loop));
  }
  return loops;
}

int64_t Schedule::ExtentOf(std::string_view loop) const {
  const absl::StatusOr<Plan::Place> place = plan_.FindLoop(loop);
  return place.ok() ? (*InferNests(plan_))[place->stage].loops[place->loop].extent : 0;
}

Operand Schedule::ValueOf(Sampled sampled) const {
  const bool drawn = sampled.position >= 0 && sampled.position < std::ssize(drawn_);
  return status_.ok() && drawn ? drawn_[sampled.position] : Operand(0);
}

Loop Schedule::Fuse(const std::vector<Loop>& loops) {
  return Only<Loop>(Apply({"fuse", AsOperands(loops)}));
}

void Schedule::Reorder(const std::vector<Loop>& loops) { Apply({"reorder", AsOperands(loops)}); }

void Schedule::ComputeAt(const std::string& stage, const Operand& location) {
  Apply({"compute_at", {stage, location}});
}

void Schedule::StoreAt(const std::string& stage, const std::string& location) {
  Apply({"store_at", {stage, location}});
}

void Schedule::Inline(const std::string& stage) { Apply({"inline", {stage}}); }

std::string Schedule::CacheRead(const std::string& stage, const std::string& tensor,
                                std::optional<Dtype> wider) {
  Step step = {"cache_read", {stage, tensor}};
  if (wider) step.operands.emplace_back(std::string(InfoOf(*wider).name));
  return Only<std::string>(Apply(step));
}

void Schedule::Pack(const std::vector<Loop>& loops) { Apply({"pack", AsOperands(loops)}); }

std::string Schedule::CacheWrite(const std::string& stage) {
  return Only<std::string>(Apply({"cache_write", {stage}}));
}

std::string Schedule::Rfactor(const Loop& loop) {
  return Only<std::string>(Apply({"rfactor", {loop}}));
}

Schedule::UnsignedStages Schedule::MakeUnsigned(const std::string& stage,
                                                const std::string& tensor) {
  const std::vector<Operand> made = Apply({"make_unsigned", {stage, tensor}});
  if (made.empty()) return {};
  return {std::get<std::string>(made[0]), std::get<std::string>(made[1]),
          std::get<std::string>(made[2])};
}

Schedule::MatmulStages Schedule::AsMatmul(const std::string& stage, const Operand& rows,
                                          const Operand& columns, const Operand& terms) {
  const std::vector<Operand> made = Apply({"as_matmul", {stage, rows, columns, terms}});
  if (made.empty()) return {};
  return {std::get<std::string>(made[0]), std::get<std::string>(made[1]),
          std::get<std::string>(made[2])};
}

void Schedule::Unroll(const Loop& loop) { Apply({"unroll", {loop}}); }

void Schedule::Vectorize(const Loop& loop) { Apply({"vectorize", {loop}}); }

void Schedule::Parallel(const Loop& loop) { Apply({"parallel", {loop}}); }

void Schedule::Bind(const Loop& loop, const std::string& thread) {
  Apply({"bind", {loop, thread}});
}

void Schedule::Prefetch(const Loop& loop, const std::string& tensor, const Operand& offset) {
  Apply({"prefetch", {loop, tensor, offset}});
}

void Schedule::Tensorize(const Loop& loop, const std::string& intrinsic) {
  Apply({"tensorize", {loop, intrinsic}});
}

void Schedule::StorageAlign(const Loop& loop, int64_t factor, int64_t offset) {
  Apply({"storage_align", {loop, factor, offset}});
}

void Schedule::Pragma(const Loop& loop, const std::string& key, const Operand& value) {
  Apply({"pragma", {loop, key, value}});
}

std::vector<Sampled> Schedule::SampleTileSizes(const Loop& loop, const std::vector<int64_t>& limits,
                                               const std::vector<int64_t>& decision) {
  Step step = {"sample_tile_sizes", AsOperands(limits), AsOperands(decision)};
  step.operands.emplace(step.operands.begin(), loop);
  const std::vector<Operand> made = Apply(step);
  std::vector<Sampled> sizes(limits.size());
  for (size_t i = 0; i < made.size(); ++i) sizes[i] = std::get<Sampled>(made[i]);
  return sizes;
}

Sampled Schedule::SampleCategory(const std::vector<Category>& categories,
                                 std::optional<int64_t> decision) {
  Step step = {"sample_category"};
  for (const auto& [value, weight] : categories) {
    step.operands.insert(step.operands.end(), {value, weight});
  }
  if (decision) step.decision = {*decision};
  return Only<Sampled>(Apply(step));
}

Sampled Schedule::SampleComputeLocation(const std::string& stage,
                                        const std::optional<std::string>& decision) {
  Step step = {"sample_compute_location", {stage}};
  if (decision) step.decision = {*decision};
  return Only<Sampled>(Apply(step));
}

}  // namespace kdyno
