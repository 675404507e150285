#include "core/runner/fixture.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/base/random.h"
#include "core/base/status_macros.h"
#include "core/runner/input_values.h"
#include "core/runner/result.h"
#include "core/runner/tolerance.h"

namespace kdyno {
namespace {

using enum Distribution;

// A reference that costs more than this per call gets two sets of inputs instead of four.
constexpr double kSlowReferenceSeconds = 1;

enum class Integers : uint8_t { kSafe, kWide };

bool IsFreeInteger(const TensorSpec& tensor) {
  return !IsFloat(tensor.dtype) && tensor.dtype != Dtype::kBool && !tensor.range;
}

class FixtureBuilder {
 public:
  explicit FixtureBuilder(const RunnerInput& input) : input_(input), tensors_(TensorsOf(input)) {}

  absl::StatusOr<Fixture> Build(const ArtifactReader& read, const ReferenceFunction& reference) && {
    for (const TensorSpec& tensor : tensors_) {
      const v1::Tensor& source = input_.arguments(tensor.argument).tensor();
      KDYNO_ASSIGN_OR_RETURN(given_.emplace_back(), ReadIfNamed(read, source.data(), tensor));
    }
    if (input_.check().has_reference()) {
      KDYNO_RETURN_IF_ERROR(AddReferenceSets(reference));
    } else {
      KDYNO_RETURN_IF_ERROR(AddOnlySet(read));
      if (input_.check().has_peers()) AddPeersOpening();
    }
    return std::move(fixture_);
  }

 private:
  static absl::StatusOr<std::optional<Bytes>> ReadIfNamed(const ArtifactReader& read,
                                                          const std::string& digest,
                                                          const TensorSpec& tensor) {
    if (digest.empty()) return std::nullopt;
    KDYNO_ASSIGN_OR_RETURN(Bytes elements, read(digest));
    KDYNO_RET_CHECK(elements.size() == tensor.bytes());
    return elements;
  }

  bool IsGenerated(size_t t) const { return tensors_[t].readable() && !given_[t]; }

  template <typename Predicate>
  bool AnyGenerated(Predicate predicate) const {
    for (size_t t = 0; t < tensors_.size(); ++t) {
      if (IsGenerated(t) && predicate(tensors_[t])) return true;
    }
    return false;
  }

  TensorValues Draw(Distribution distribution, Domain domain, Integers integers = Integers::kSafe) {
    TensorValues values;
    for (size_t t = 0; t < tensors_.size(); ++t) {
      const TensorSpec& tensor = tensors_[t];
      const ValueRecipe recipe = {
          distribution, domain,
          integers == Integers::kSafe ? SafeIntegers(input_, tensor) : WideIntegers(tensor.dtype)};
      values.push_back(IsGenerated(t) ? GenerateValues(tensor, recipe, random_)
                                      : given_[t].value_or(""));
    }
    return values;
  }

  template <typename Predicate>
  bool AnyFloatOutput(const TensorValues& outputs, Predicate predicate) const {
    for (size_t t = 0; t < tensors_.size(); ++t) {
      const TensorSpec& tensor = tensors_[t];
      if (!tensor.writable() || !IsFloat(tensor.dtype)) continue;
      if (predicate(Decode(tensor.dtype, outputs[t]))) return true;
    }
    return false;
  }

  absl::Status AddOnlySet(const ArtifactReader& read) {
    // TVM times on positive values, which keep logarithms and roots off their slow paths.
    const bool as_in_tvm =
        AnyGenerated([](const auto& t) { return t.role == v1::ROLE_UNSPECIFIED; });
    InputSet& set = fixture_.sets.emplace_back(
        Draw(kNearOne, as_in_tvm ? Domain::kPositive : Domain::kBothSigns),
        Expectations(tensors_.size()));
    for (size_t t = 0; t < tensors_.size(); ++t) {
      const TensorSpec& tensor = tensors_[t];
      const std::string& digest = input_.arguments(tensor.argument).tensor().expected();
      KDYNO_ASSIGN_OR_RETURN(std::optional<Bytes> elements, ReadIfNamed(read, digest, tensor));
      if (!elements) continue;
      fixture_.judge = Fixture::Judge::kExpectations;
      std::vector<double> tolerances = UnmeasuredTolerances(
          tensor.dtype, Decode(tensor.dtype, *elements), input_.check(), ErrorModel::For(tensors_));
      set.expected[t] = {*std::move(elements), std::move(tolerances)};
    }
    return absl::OkStatus();
  }

  void AddPeersOpening() {
    if (std::ranges::any_of(given_, [](const auto& data) { return data.has_value(); })) {
      fixture_.caveat = "not checked: peers vote only on generated inputs";
      return;
    }
    fixture_.judge = Fixture::Judge::kPeers;
    fixture_.openings.push_back(
        {Draw(kConstant, Domain::kPositive), Expectations(tensors_.size())});
  }

  absl::Status AddReferenceSets(const ReferenceFunction& function) {
    fixture_.judge = Fixture::Judge::kExpectations;
    Reference reference(tensors_, input_.check(), function);
    Domain domain = Domain::kBothSigns;
    for (const Distribution distribution : {kNearOne, kWide, kNearOne}) {
      KDYNO_ASSIGN_OR_RETURN(const bool finite, AddSet(reference, Draw(distribution, domain)));
      if (!AnyGenerated([](const TensorSpec&) { return true; })) return absl::OkStatus();
      // NaN and infinity must be matched, but hide every other fault. Other inputs may avoid them.
      if (!finite) domain = Narrower(domain);
      if (finite && fixture_.sets.size() == 2 && reference.cost_seconds() > kSlowReferenceSeconds)
        break;
    }
    KDYNO_RETURN_IF_ERROR(AddOpenings(reference, domain));
    if (IsBlind() && AnyGenerated(IsFreeInteger))
      KDYNO_RETURN_IF_ERROR(TryWideIntegers(reference, domain));

    if (IsBlind()) {
      fixture_.caveat =
          "a weak check, since the reference's finite outputs never vary with these inputs: "
          "if they should, give ranges, as in --in f32:64:0.9..1.1";
    } else if (AnyGenerated([&](const TensorSpec& tensor) {
                 return IsFreeInteger(tensor) && SafeIntegers(input_, tensor).high <= 2;
               })) {
      fixture_.caveat =
          "a weak check, since integer inputs were at most 2, to be safe as indices: give a range, "
          "as in --in i32:64:0..999";
    }
    return absl::OkStatus();
  }

  // Returns whether its outputs are all finite.
  absl::StatusOr<bool> AddSet(Reference& reference, TensorValues inputs) {
    KDYNO_ASSIGN_OR_RETURN(TensorValues outputs, reference.Evaluate(inputs));
    const bool finite = !AnyFloatOutput(outputs, std::not_fn(AreFinite));
    KDYNO_ASSIGN_OR_RETURN(Expectations expected,
                           reference.Expect(inputs, std::move(outputs), ErrorModel::For(tensors_)));
    fixture_.sets.push_back({std::move(inputs), std::move(expected)});
    return finite;
  }

  // Whether a kernel could pass by leaving its in-outs alone and filling each output with one
  // value.
  bool IsBlind() const {
    bool has_elements = false;
    for (size_t t = 0; t < tensors_.size(); ++t) {
      if (!tensors_[t].writable()) continue;
      has_elements |= tensors_[t].elements() > 0;
      std::optional<double> only;
      for (const InputSet& set : fixture_.sets) {
        if (set.expected[t]->values == set.inputs[t]) continue;
        for (const double value : Decode(tensors_[t].dtype, set.expected[t]->values)) {
          if (!std::isfinite(value)) continue;
          if (only.value_or(value) != value) return false;
          only = value;
        }
      }
      // One set may give the only finite value, which is telling unless it underflowed.
      if (only.value_or(0) != 0 && IsFloat(tensors_[t].dtype)) return false;
    }
    return has_elements;
  }

  // Small integers pass unchanged through a ReLU, and vanish in a shift. If the reference fails on
  // large ones, they were indices after all.
  absl::Status TryWideIntegers(Reference& reference, Domain domain) {
    absl::Status status = AddSet(reference, Draw(kNearOne, domain, Integers::kWide)).status();
    if (status.ok()) {
      // Even the shortest timing reaches the first two sets.
      std::swap(fixture_.sets[1], fixture_.sets.back());
      return status;
    }
    KDYNO_ASSIGN_OR_RETURN(const RunnerResult failure, ResultOf(status));
    return failure.status() == v1::STATUS_CANCELLED ? status : absl::OkStatus();
  }

  absl::Status AddOpenings(Reference& reference, Domain domain) {
    const auto is_float = [](const TensorSpec& tensor) { return IsFloat(tensor.dtype); };
    const bool floats_out = std::ranges::all_of(
        tensors_, [&](const TensorSpec& tensor) { return !tensor.writable() || is_float(tensor); });
    if (!floats_out || !AnyGenerated(is_float)) return absl::OkStatus();
    KDYNO_RETURN_IF_ERROR(AddExactOpening(reference, domain));
    if (reference.cost_seconds() > kSlowReferenceSeconds) return absl::OkStatus();
    KDYNO_RETURN_IF_ERROR(AddOpeningOfOneSign(reference, Domain::kNegative));
    return AddOpeningOfOneSign(reference, Domain::kPositive);
  }

  absl::Status AddExactOpening(Reference& reference, Domain domain) {
    TensorValues inputs = Draw(kSmallIntegers, domain);
    KDYNO_ASSIGN_OR_RETURN(TensorValues outputs, reference.Evaluate(inputs));
    if (AnyFloatOutput(outputs, std::not_fn(AreSmallIntegers))) return absl::OkStatus();
    // Small integers are full of ties, which honest kernels may break differently.
    KDYNO_ASSIGN_OR_RETURN(const bool has_ties, reference.JumpsAt(inputs, outputs));
    if (has_ties) return absl::OkStatus();
    KDYNO_ASSIGN_OR_RETURN(
        Expectations expected,
        reference.Expect(inputs, std::move(outputs), ErrorModel::For(tensors_).WithExactSums()));
    fixture_.openings.push_back({std::move(inputs), std::move(expected)});
    return absl::OkStatus();
  }

  // Whether every output could be one of the inputs, and none has the sign of `sign`.
  bool AvoidsSign(const TensorValues& outputs, double sign) const {
    return !AnyFloatOutput(outputs, [&](std::span<const double> values) {
      return !std::ranges::all_of(
          values, [&](double value) { return value * sign <= 0 && std::abs(value) <= kWideBound; });
    });
  }

  // A long maximum of both signs is always positive, so a kernel could start it from 0. And its
  // runner-up is as good as its winner, unless that is the nearest to 0. Likewise a minimum.
  absl::Status AddOpeningOfOneSign(Reference& reference, Domain domain) {
    const double sign = domain == Domain::kNegative ? -1 : 1;
    const bool is_unseen = std::ranges::all_of(fixture_.sets, [&](const InputSet& set) {
      TensorValues outputs;
      for (const auto& expected : set.expected) outputs.push_back(expected ? expected->values : "");
      return AvoidsSign(outputs, sign);
    });
    if (!is_unseen) return absl::OkStatus();
    TensorValues inputs = Draw(kWide, domain);
    KDYNO_ASSIGN_OR_RETURN(TensorValues outputs, reference.Evaluate(inputs));
    if (AvoidsSign(outputs, sign) || !AvoidsSign(outputs, -sign)) return absl::OkStatus();
    KDYNO_ASSIGN_OR_RETURN(Expectations expected,
                           reference.Expect(inputs, std::move(outputs), ErrorModel::For(tensors_)));
    fixture_.openings.push_back({std::move(inputs), std::move(expected)});
    return absl::OkStatus();
  }

  const RunnerInput& input_;
  const std::vector<TensorSpec> tensors_;

  std::vector<std::optional<Bytes>> given_;
  Random random_{0};
  Fixture fixture_;
};

int64_t BytesIn(const InputSet& set) {
  size_t bytes = 0;
  for (const Bytes& elements : set.inputs) bytes += elements.size();
  for (const std::optional<ExpectedTensor>& expected : set.expected) {
    if (expected) bytes += expected->values.size() + expected->tolerances.size() * sizeof(double);
  }
  return static_cast<int64_t>(bytes);
}

}  // namespace

int64_t Fixture::MemoryBytes() const {
  int64_t bytes = 0;
  for (const InputSet& set : openings) bytes += BytesIn(set);
  for (const InputSet& set : sets) bytes += BytesIn(set);
  return bytes;
}

std::string FixtureKey(const RunnerInput& input) {
  RunnerInput key;
  *key.mutable_arguments() = input.arguments();
  *key.mutable_check() = input.check();
  const std::vector<TensorSpec> tensors = TensorsOf(input);
  // TVM's candidates for one task may lay a tensor out under different shapes. Only the bounds of
  // generated integers depend on those.
  const bool ignores_shapes =
      input.check().has_peers() && std::ranges::none_of(tensors, IsFreeInteger);
  for (const TensorSpec& spec : tensors) {
    v1::Tensor& tensor = *key.mutable_arguments(spec.argument)->mutable_tensor();
    tensor.set_dtype(InfoOf(spec.dtype).name);
    if (ignores_shapes) {
      tensor.clear_shape();
      tensor.add_shape(static_cast<int64_t>(spec.elements()));
    }
  }

  return key.SerializeAsString();
}

int64_t BytesToBuildFixture(const RunnerInput& input) {
  // Copies in each set and in flight, and doubles for decoded values, changes and tolerances.
  size_t bytes = 0;
  for (const TensorSpec& tensor : TensorsOf(input)) {
    if (tensor.readable()) bytes += 8 * tensor.bytes() + tensor.elements() * sizeof(double);
    if (tensor.writable()) bytes += 8 * tensor.bytes() + 9 * tensor.elements() * sizeof(double);
  }
  return static_cast<int64_t>(bytes);
}

absl::StatusOr<Fixture> BuildFixture(const RunnerInput& input, const ArtifactReader& read,
                                     const ReferenceFunction& reference) {
  KDYNO_RET_CHECK(!input.check().has_op());
  return FixtureBuilder(input).Build(read, reference);
}

}  // namespace kdyno
