#include "core/runner/op_fixture.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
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
#include "core/runner/op_blind_spots.h"
#include "core/runner/result.h"
#include "core/runner/tolerance.h"

namespace kdyno {
namespace {

using enum Distribution;

// For one evaluation. A slow op gets two sets of inputs instead of three.
constexpr double kSlowSeconds = 0.25;
constexpr double kLongestSeconds = 600;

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
      KDYNO_ASSIGN_OR_RETURN(fixture.sets.emplace_back(), MakeSet({distribution, domain}));
      const bool finite = AllOutputs(fixture.sets.back(), AreFinite);
      if (!generates || (is_slow && finite && fixture.sets.size() == 2)) break;
      if (!finite) domain = Narrower(domain);
    }
    bool has_exact_sums = false;
    for (const ValueRecipe& recipe : generates ? OpeningsFor(computation_, domain) : Recipes()) {
      KDYNO_ASSIGN_OR_RETURN(InputSet set, MakeSet(recipe));
      const bool exact = recipe.distribution == kSmallIntegers;
      if (!AllOutputs(set, exact ? AreSmallIntegers : AreFinite)) continue;
      fixture.openings.push_back(std::move(set));
      has_exact_sums |= exact;
    }
    fixture.caveat = CaveatFor(fixture, has_exact_sums);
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

  Bytes Draw(const TensorSpec& tensor, const ValueRecipe& recipe) {
    if (!IsDrawn(tensor)) return given_[tensor.argument];
    if (IsFloat(tensor.dtype) || tensor.dtype == Dtype::kBool || tensor.range) {
      return GenerateValues(tensor, recipe, random_);
    }
    if (recipe.domain == Domain::kNegative && InfoOf(tensor.dtype).lowest < 0)
      return GenerateValues(tensor, {.integers = {-15, -1}}, random_);
    if (recipe.distribution == kSmallIntegers || recipe.domain != Domain::kBothSigns) {
      const double high = recipe.distribution == kSmallIntegers ? 3 : 15;
      return GenerateValues(tensor, {.integers = {1, high}}, random_);
    }
    // An op uses no value as an index or as a divisor, so every integer is safe.
    return recipe.distribution == kWide ? GenerateIntegersOfAnySize(tensor, random_)
                                        : GenerateAnyIntegers(tensor, random_);
  }

  absl::StatusOr<InputSet> MakeSet(const ValueRecipe& recipe) {
    InputSet set = {.expected = Expectations(computation_.inputs.size())};
    for (const TensorSpec& tensor : tensors_) {
      set.inputs.push_back(Draw(tensor, recipe));
    }
    const bool exact_sums = recipe.distribution == kSmallIntegers;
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

  std::string CaveatFor(const Fixture& fixture, bool has_exact_sums) const {
    const std::vector<Tensor> arguments = computation_.Arguments();
    for (const TensorSpec& tensor : tensors_) {
      if (!tensor.writable() || !IsBlindTo(tensor, fixture)) continue;
      return absl::StrCat("a weak check, since one value would pass for all of ",
                          arguments[tensor.argument].name, " with these inputs");
    }
    return CaveatOfReductions(computation_, has_exact_sums);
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
  // Each set holds every tensor and the outputs' tolerances. One more is in flight.
  const size_t sets = 4 + OpeningsFor(computation, Domain::kBothSigns).size();
  for (const TensorSpec& tensor : TensorsOf(input)) {
    const size_t doubles = tensor.writable() ? sets + 2 : 1;
    bytes +=
        static_cast<double>(sets * tensor.bytes() + doubles * sizeof(double) * tensor.elements());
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
  std::ranges::move(fixture.openings, std::back_inserter(fixture.sets));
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
