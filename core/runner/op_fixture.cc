#include "core/runner/op_fixture.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "core/base/random.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/op/reference/evaluate.h"
#include "core/runner/input_values.h"
#include "core/runner/op_arguments.h"
#include "core/runner/result.h"
#include "core/runner/tolerance.h"

namespace kdyno {
namespace {

using enum Distribution;

// For one evaluation. A slow op gets two sets of inputs instead of three.
constexpr double kSlowSeconds = 0.25;
constexpr double kLongestSeconds = 600;
// A term that is dropped from a long, inexact sum of one sign nears the tolerance, and in a very
// long one it is below.
constexpr int64_t kLongSum = 1 << 12;
constexpr int64_t kVeryLongSum = 1 << 15;

// The number of terms in the longest sum of f32.
int64_t LongestSum(const Computation& computation) {
  int64_t longest = 0;
  for (const Stage& stage : computation.stages) {
    if (stage.reducer != Reducer::kSum || stage.value.dtype() != Dtype::kF32) continue;
    int64_t terms = 1;
    for (const Var& axis : stage.reduction_axes) terms *= axis.extent;
    longest = std::max(longest, terms);
  }
  return longest;
}

// Honest kernels disagree on whether a NaN survives a maximum or a minimum.
bool MayDropNans(const Computation& computation) {
  bool may = false;
  for (const Stage& stage : computation.stages) {
    may |= stage.reducer.value_or(Reducer::kSum) != Reducer::kSum;
    Walk(stage.value, [&](const Expr& expr) {
      const auto* call = expr.As<Expr::Call>();
      may |= call && (call->op == "max" || call->op == "min");
    });
  }
  return may;
}

// Whether `holds` is true of each block of the elements, given their values and the first one's
// place.
bool AllBlocks(Dtype dtype, std::string_view elements,
               absl::FunctionRef<bool(std::span<const double>, size_t)> holds) {
  constexpr size_t kBlock = 4096;
  const size_t size = InfoOf(dtype).size;
  for (size_t first = 0; first * size < elements.size(); first += kBlock) {
    if (!holds(Decode(dtype, elements.substr(first * size, kBlock * size)), first)) return false;
  }
  return true;
}

class OpFixtureBuilder {
 public:
  OpFixtureBuilder(const Computation& computation, const RunnerInput& input,
                   std::function<bool()> cancelled)
      : computation_(computation),
        input_(input),
        tensors_(TensorsOf(input)),
        cancelled_(std::move(cancelled)) {}

  absl::StatusOr<Fixture> Build(const ArtifactReader& read) && {
    for (const TensorSpec& tensor : tensors_) {
      const std::string& digest = input_.arguments(tensor.argument).tensor().data();
      Bytes& given = given_.emplace_back();
      if (!digest.empty()) {
        KDYNO_ASSIGN_OR_RETURN(given, read(digest));
      }
    }
    Fixture fixture = {.judge = Fixture::Judge::kExpectations,
                       .operations = computation_.Operations()};
    const bool generates = std::ranges::any_of(tensors_, [&](const auto& t) { return IsDrawn(t); });
    const bool is_slow = reference::CostOf(computation_).seconds > kSlowSeconds;
    Domain domain = Domain::kBothSigns;
    for (const Distribution distribution : {kNearOne, kWide, kNearOne}) {
      KDYNO_ASSIGN_OR_RETURN(fixture.sets.emplace_back(), MakeSet(distribution, domain));
      const bool finite = AllOutputs(fixture.sets.back(), AreFinite);
      if (!generates || (is_slow && finite && fixture.sets.size() == 2)) break;
      if (!finite) domain = Narrower(domain);
    }
    if (generates && LongestSum(computation_) >= kLongSum) {
      KDYNO_ASSIGN_OR_RETURN(InputSet set, MakeSet(kSmallIntegers, domain));
      if (AllOutputs(set, AreSmallIntegers)) fixture.opening = std::move(set);
    }
    fixture.caveat = CaveatFor(fixture);
    return fixture;
  }

 private:
  bool IsDrawn(const TensorSpec& tensor) const {
    return tensor.readable() && given_[tensor.argument].empty();
  }

  bool AllOutputs(const InputSet& set, bool (*hold)(std::span<const double>)) const {
    return std::ranges::all_of(tensors_, [&](const TensorSpec& tensor) {
      const std::optional<ExpectedTensor>& expected = set.expected[tensor.argument];
      return !expected || AllBlocks(tensor.dtype, expected->values,
                                    [&](auto values, size_t) { return hold(values); });
    });
  }

  Bytes Draw(const TensorSpec& tensor, Distribution distribution, Domain domain) {
    if (!IsDrawn(tensor)) return given_[tensor.argument];
    if (IsFloat(tensor.dtype) || tensor.dtype == Dtype::kBool || tensor.range) {
      return GenerateValues(tensor, {.distribution = distribution, .domain = domain}, random_);
    }
    if (distribution == kSmallIntegers || domain != Domain::kBothSigns) {
      const double high = distribution == kSmallIntegers ? 3 : 15;
      return GenerateValues(tensor, {.integers = {1, high}}, random_);
    }
    // An op uses no value as an index or as a divisor, so every integer is safe.
    return distribution == kWide ? GenerateIntegersOfAnySize(tensor, random_)
                                 : GenerateAnyIntegers(tensor, random_);
  }

  absl::StatusOr<InputSet> MakeSet(Distribution distribution, Domain domain) {
    InputSet set = {.expected = Expectations(computation_.inputs.size())};
    for (const TensorSpec& tensor : tensors_) {
      set.inputs.push_back(Draw(tensor, distribution, domain));
    }
    const bool exact_sums = distribution == kSmallIntegers;
    const ErrorModel model = ErrorModel::For(tensors_);
    absl::StatusOr<std::vector<reference::Values>> outputs =
        reference::Evaluate(computation_, std::span(set.inputs).first(computation_.inputs.size()),
                            {model.of_sensitivity, exact_sums, cancelled_});
    if (absl::IsCancelled(outputs.status()))
      return CandidateFailure(v1::STATUS_CANCELLED, "cancelled");
    if (!outputs.ok())
      return CandidateFailure(v1::STATUS_REFERENCE_ERROR, outputs.status().message());
    for (reference::Values& output : *outputs) {
      set.expected.emplace_back(
          Expect(std::move(output), exact_sums ? model.WithExactSums() : model));
    }
    return set;
  }

  ExpectedTensor Expect(reference::Values output, const ErrorModel& model) const {
    ExpectedTensor expected = {.values = output.ToBytes()};
    std::vector<double> values = std::move(output.reals);  // For its memory.
    values.resize(expected.values.size() / InfoOf(output.dtype).size);
    DecodeElements(output.dtype, expected.values.data(), values);
    if (std::optional<std::vector<double>> given = GivenTolerances(input_.check(), values)) {
      expected.tolerances = *std::move(given);
    } else {
      std::vector<double> errors = std::move(output.variances);
      for (double& error : errors) error = std::sqrt(error);
      expected.tolerances = TolerancesFromErrors(output.dtype, values, std::move(errors), model);
    }
    expected.any_value_for_nan = MayDropNans(computation_);
    return expected;
  }

  // Whether a kernel could pass by filling it with one value.
  static bool IsBlindTo(const TensorSpec& output, const Fixture& fixture) {
    double low = -INFINITY, high = INFINITY;
    return std::ranges::all_of(fixture.sets, [&](const InputSet& set) {
      const ExpectedTensor& expected = *set.expected[output.argument];
      return AllBlocks(output.dtype, expected.values, [&](auto values, size_t first) {
        for (size_t i = 0; i < values.size(); ++i) {
          if (!std::isfinite(values[i])) continue;
          const double tolerance = expected.tolerances.empty() ? 0 : expected.tolerances[first + i];
          low = std::max(low, values[i] - tolerance);
          high = std::min(high, values[i] + tolerance);
        }
        return low <= high;
      });
    });
  }

  std::string CaveatFor(const Fixture& fixture) const {
    const std::vector<Tensor> arguments = computation_.Arguments();
    for (const TensorSpec& tensor : tensors_) {
      if (!tensor.writable() || !IsBlindTo(tensor, fixture)) continue;
      return absl::StrCat("a weak check, since one value would pass for all of ",
                          arguments[tensor.argument].name, " with these inputs");
    }
    if (const int64_t terms = LongestSum(computation_); terms >= kVeryLongSum && !fixture.opening) {
      return absl::StrCat("a weak check, since a few terms that are dropped from a sum of ", terms,
                          " in f32 may pass for rounding");
    }
    return "";
  }

  const Computation& computation_;
  const RunnerInput& input_;
  const std::vector<TensorSpec> tensors_;
  const std::function<bool()> cancelled_;

  TensorValues given_;  // Empty for a tensor with no data.
  Random random_{0};
};

absl::Status RequireAffordable(const Computation& computation, const RunnerInput& input,
                               int64_t memory_bytes) {
  auto [seconds, bytes] = reference::CostOf(computation);
  // Each of four sets holds every tensor and the outputs' tolerances. One more is in flight.
  for (const TensorSpec& tensor : TensorsOf(input)) {
    const size_t doubles = tensor.writable() ? 7 : 1;
    bytes += static_cast<double>(5 * tensor.bytes() + doubles * sizeof(double) * tensor.elements());
  }
  std::string need;
  if (seconds > kLongestSeconds) need = absl::StrCat("about ", FormatSeconds(seconds), " a set");
  if (bytes > static_cast<double>(memory_bytes)) {
    need = absl::StrCat(FormatBytes(static_cast<int64_t>(std::min(bytes, 0x1p62))),
                        ", and the worker can spare ", FormatBytes(memory_bytes));
  }
  if (need.empty()) return absl::OkStatus();
  return CandidateFailure(v1::STATUS_REFERENCE_ERROR,
                          absl::StrCat("evaluating this op would take ", need,
                                       ": use a smaller shape, or expected values"));
}

}  // namespace

absl::StatusOr<Fixture> BuildOpFixture(const RunnerInput& input, const ArtifactReader& read,
                                       int64_t memory_bytes,
                                       const std::function<bool()>& cancelled) {
  KDYNO_ASSIGN_OR_RETURN(const Workload workload, WorkloadOf(input.check().op()));
  KDYNO_RETURN_IF_ERROR(RequireAffordable(workload.computation, input, memory_bytes));
  return OpFixtureBuilder(workload.computation, input, cancelled).Build(read);
}

absl::StatusOr<std::vector<InputSet>> InputSetsFor(const Computation& computation) {
  RunnerInput input;
  SetArguments(computation, input);
  KDYNO_ASSIGN_OR_RETURN(Fixture fixture,
                         OpFixtureBuilder(computation, input, nullptr).Build(nullptr));
  if (fixture.opening) fixture.sets.push_back(*std::move(fixture.opening));
  return std::move(fixture.sets);
}

absl::Status CheckOutputs(const Computation& computation, const InputSet& set,
                          std::span<const Bytes> outputs) {
  RunnerInput input;
  SetArguments(computation, input);
  const std::vector<TensorSpec> tensors = TensorsOf(input);
  KDYNO_RET_CHECK(outputs.size() == computation.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorSpec& tensor = tensors[computation.inputs.size() + i];
    KDYNO_RET_CHECK(outputs[i].size() == tensor.bytes());
    if (const std::optional<RunnerResult> wrong =
            FindWrongResult(tensor, outputs[i], *set.expected[tensor.argument], std::nullopt)) {
      return CandidateFailure(*wrong);
    }
  }
  return absl::OkStatus();
}

}  // namespace kdyno
