#include "core/runner/reference.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/runner/input_values.h"
#include "core/runner/poison.h"
#include "core/runner/result.h"

namespace kdyno {
namespace {

constexpr double kSensitivityStep = 1.0 / 64;
constexpr int kFullPerturbations = 16;
constexpr double kSecondsPerElement = 10e-9;

bool IsFloatInput(const TensorSpec& tensor) { return tensor.readable() && IsFloat(tensor.dtype); }

bool IsIntegerOutput(const TensorSpec& tensor) {
  return tensor.writable() && !IsFloat(tensor.dtype);
}

}  // namespace

Reference::Reference(std::span<const TensorSpec> tensors, const v1::Check& check,
                     ReferenceFunction function)
    : tensors_(tensors), check_(check), function_(std::move(function)) {}

absl::StatusOr<TensorValues> Reference::Evaluate(const TensorValues& inputs) {
  KDYNO_ASSIGN_OR_RETURN(ReferenceCall call, function_(inputs, 0));
  double cost = call.seconds;
  for (const TensorSpec& tensor : tensors_)
    cost += kSecondsPerElement * static_cast<double>(tensor.elements());
  cost_seconds_ = evaluated_ ? std::min(cost, cost_seconds_) : cost;
  if (!std::exchange(evaluated_, true)) {
    KDYNO_RETURN_IF_ERROR(RequireOutputsWritten(inputs, call.outputs));
  }
  return std::move(call.outputs);
}

absl::Status Reference::RequireOutputsWritten(const TensorValues& inputs,
                                              const TensorValues& outputs) {
  std::optional<ReferenceCall> again;
  for (size_t t = 0; t < tensors_.size(); ++t) {
    const TensorSpec& tensor = tensors_[t];
    if (tensor.role != v1::ROLE_OUT) continue;
    const Poison poison(tensor.dtype, 0);
    // Float arithmetic passes its poison on. Integers show it only by changing with it.
    if (IsFloat(tensor.dtype) && poison.CountIn(outputs[t]) == 0) continue;
    if (!again) {
      KDYNO_ASSIGN_OR_RETURN(again, function_(inputs, 1));
    }
    const size_t size = InfoOf(tensor.dtype).size;
    for (size_t i = 0; i < tensor.elements(); ++i) {
      if (IsFloat(tensor.dtype) && !poison.IsAt(outputs[t], i)) continue;
      if (outputs[t].compare(i * size, size, again->outputs[t], i * size, size) == 0) continue;
      return CandidateFailure(
          v1::STATUS_WRONG_RESULT,
          absl::StrCat("it leaves ", tensor.Describe(i),
                       " unwritten, or reads it first: check the shape, or pass it with --inout"));
    }
  }
  return absl::OkStatus();
}

int Reference::Perturbations() const {
  return cost_seconds_ < 0.1 ? kFullPerturbations : cost_seconds_ < 1 ? 3 : 1;
}

absl::StatusOr<Reference::Changes> Reference::LargestChanges(const TensorValues& inputs,
                                                             const Changes& base, double step,
                                                             int runs) {
  Changes largest;
  for (const std::vector<double>& values : base) largest.emplace_back(values.size());
  TensorValues perturbed = inputs;
  for (int run = 0; run < runs; ++run) {
    for (size_t t = 0; t < tensors_.size(); ++t) {
      if (!IsFloatInput(tensors_[t])) continue;
      perturbed[t] = PerturbValues(tensors_[t], inputs[t], step, random_);
    }
    KDYNO_ASSIGN_OR_RETURN(const ReferenceCall call, function_(perturbed, 0));
    for (size_t t = 0; t < tensors_.size(); ++t) {
      const std::vector<double> moved = Decode(tensors_[t].dtype, call.outputs[t]);
      for (size_t i = 0; i < moved.size(); ++i) {
        const double change = std::abs(moved[i] - base[t][i]);
        if (std::isfinite(change)) largest[t][i] = std::max(largest[t][i], change);
      }
    }
  }
  return largest;
}

Reference::Changes Reference::DecodeAll(const TensorValues& outputs) const {
  Changes values;
  for (size_t t = 0; t < tensors_.size(); ++t)
    values.push_back(Decode(tensors_[t].dtype, outputs[t]));
  return values;
}

absl::StatusOr<bool> Reference::JumpsAt(const TensorValues& inputs, const TensorValues& outputs) {
  const Changes base = DecodeAll(outputs);
  KDYNO_ASSIGN_OR_RETURN(const Changes changes,
                         LargestChanges(inputs, base, 0x1p-18, std::min(Perturbations(), 4)));
  for (size_t t = 0; t < base.size(); ++t) {
    for (size_t i = 0; i < base[t].size(); ++i) {
      if (changes[t][i] > 0.5 + 0x1p-12 * std::abs(base[t][i])) return true;
    }
  }
  return false;
}

absl::StatusOr<Expectations> Reference::Expect(const TensorValues& inputs, TensorValues outputs,
                                               const ErrorModel& model) {
  const Changes base = DecodeAll(outputs);
  const int runs = Perturbations();
  const bool measures =
      std::ranges::any_of(tensors_, IsFloatInput) && !check_.has_rtol() && !check_.has_atol();
  Changes coarse, fine;
  if (measures) {
    KDYNO_ASSIGN_OR_RETURN(coarse, LargestChanges(inputs, base, kSensitivityStep, runs));
  }
  if (measures && std::ranges::any_of(tensors_, IsIntegerOutput)) {
    KDYNO_ASSIGN_OR_RETURN(fine, LargestChanges(inputs, base, model.of_sensitivity, runs));
  }

  Expectations expectations(tensors_.size());
  for (size_t t = 0; t < tensors_.size(); ++t) {
    const TensorSpec& tensor = tensors_[t];
    if (!tensor.writable()) continue;
    ExpectedTensor& expected = expectations[t].emplace(std::move(outputs[t]));
    if (!measures) {
      expected.tolerances = UnmeasuredTolerances(tensor.dtype, base[t], check_, model);
    } else if (IsFloat(tensor.dtype)) {
      // In a few runs some elements barely move, by chance. They borrow from the others.
      const double least = runs < kFullPerturbations ? RootMeanSquare(coarse[t]) : 0;
      for (double& change : coarse[t]) change = std::max(change, least) / kSensitivityStep;
      expected.tolerances = DeriveTolerances(tensor.dtype, base[t], std::move(coarse[t]), model);
    } else if (RootMeanSquare(coarse[t]) > 0) {
      // An integer moves in jumps: as far as a rounding error was seen to move it, or by 1 where it
      // lies near a step.
      for (size_t i = 0; i < fine[t].size(); ++i)
        fine[t][i] = std::max(fine[t][i], std::min(coarse[t][i], 1.0));
      expected.tolerances = std::move(fine[t]);
    }
  }
  return expectations;
}

}  // namespace kdyno
