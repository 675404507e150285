#include "core/runner/peer_vote.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/runner/expected_tensor.h"
#include "core/runner/tolerance.h"

namespace kdyno {
namespace {

constexpr size_t kSmallestMajority = 3;

// Adding one constant over and over stalls once the sum is large, at a point that depends on the
// order. Honest kernels then differ without bound.
bool SumsMayStall(std::span<const TensorSpec> tensors) {
  size_t largest = 1;
  size_t smallest = SIZE_MAX;
  for (const TensorSpec& tensor : tensors) {
    if (IsHalf(tensor.dtype)) return true;
    if (!IsFloat(tensor.dtype)) continue;
    largest = std::max(largest, tensor.elements());
    smallest = std::min(smallest, std::max<size_t>(tensor.elements(), 1));
  }
  return largest / smallest >= size_t{1} << 18;
}

// Constant inputs are all ties, and an index or a count may break them either way.
bool MayBreakTies(std::span<const TensorSpec> tensors, const TensorSpec& output) {
  return !IsFloat(output.dtype) && std::ranges::any_of(tensors, IsFloat, &TensorSpec::dtype);
}

// Where every result is a small integer, sums are exact, and a missing term is off by 1 or more
// however long the sum. Both margins then stay under 1.
std::vector<double> WithinRounding(Dtype dtype, std::vector<double> values) {
  const double most = AreSmallIntegers(values) ? 0.25 : INFINITY;
  const double relative = 0x1p-14 + 2 * InfoOf(dtype).epsilon;
  const double scale = RootMeanSquare(values);
  for (double& value : values)
    value = std::min(most, relative * (std::abs(value) + scale) + 0x1p-20);
  return values;
}

// Wide, since the rounding errors of equal terms add up instead of cancelling.
std::vector<double> BeyondDoubt(std::vector<double> values) {
  const bool exact = AreSmallIntegers(values);
  const double scale = RootMeanSquare(values);
  for (double& value : values) {
    const double size = std::abs(value);
    value = size < 0x1p24 ? 0x1p-6 * (size + scale) + 0x1p-7 : INFINITY;
    if (exact) value = std::min(value, std::max(0.75, 0x1p-20 * size));
  }
  return values;
}

Bytes Sorted(Dtype dtype, std::string_view elements) {
  std::vector<double> values = Decode(dtype, elements);
  std::ranges::sort(values,
                    [](double a, double b) { return std::isnan(b) ? !std::isnan(a) : a < b; });
  return Encode(dtype, values);
}

}  // namespace

// Measures other ballots against one.
class PeerVote::Yardstick {
 public:
  Yardstick(const PeerVote& vote, const Ballot& ballot) : vote_(vote), ballot_(ballot) {}

  bool Agrees(const Ballot& other) const {
    for (size_t t = 0; t < ballot_.size(); ++t) {
      if (ballot_[t] == other[t]) continue;
      const ExpectedTensor expected = Expect(t, ValuesOf(ballot_, t), Margin::kToAgree);
      if (FindWrongResult(vote_.tensors_[t], ValuesOf(other, t), expected, {})) return false;
    }
    return true;
  }

  std::optional<RunnerResult> Convict(const Ballot& other) const {
    for (size_t t = 0; t < ballot_.size(); ++t) {
      if (ballot_[t] == other[t]) continue;
      const TensorSpec& tensor = vote_.tensors_[t];
      const std::string_view right = ValuesOf(ballot_, t);
      const std::string_view actual = ValuesOf(other, t);
      std::optional<RunnerResult> wrong =
          FindWrongResult(tensor, actual, Expect(t, right, Margin::kToConvict), {});
      if (!wrong) continue;
      const bool both_wrote = ballot_[t] && other[t];
      if (both_wrote && (SumsMayStall(vote_.tensors_) || MayBreakTies(vote_.tensors_, tensor)))
        continue;
      // The same values in another order are another layout of the output.
      if (!FindWrongResult(tensor, Sorted(tensor.dtype, actual),
                           Expect(t, Sorted(tensor.dtype, right), Margin::kToConvict), {})) {
        continue;
      }
      if (!ballot_[t] && tensor.role == v1::ROLE_UNSPECIFIED)
        wrong->set_status(v1::STATUS_BAD_WRITE);
      return wrong;
    }
    return std::nullopt;
  }

 private:
  enum class Margin : uint8_t { kToAgree, kToConvict };

  std::string_view ValuesOf(const Ballot& ballot, size_t t) const {
    return ballot[t] ? *ballot[t] : vote_.before_[t];
  }

  ExpectedTensor Expect(size_t t, std::string_view elements, Margin margin) const {
    const Dtype dtype = vote_.tensors_[t].dtype;
    ExpectedTensor expected{.values = Bytes(elements)};
    const std::vector<double> values = Decode(dtype, elements);
    if (std::optional<std::vector<double>> given = GivenTolerances(vote_.check_, values)) {
      expected.tolerances = *std::move(given);
    } else if (IsFloat(dtype)) {
      expected.tolerances =
          margin == Margin::kToAgree ? WithinRounding(dtype, values) : BeyondDoubt(values);
    }
    return expected;
  }

  const PeerVote& vote_;
  const Ballot& ballot_;
};

PeerVote::PeerVote(std::span<const TensorSpec> tensors, std::span<const Bytes> before,
                   const v1::Check& check)
    : tensors_(tensors), before_(before), check_(check) {}

void PeerVote::Cast(Ballot ballot) {
  votes_.push_back(std::ranges::find(distinct_, ballot) - distinct_.begin());
  if (votes_.back() == distinct_.size()) distinct_.push_back(std::move(ballot));
}

std::vector<PeerVote::Finding> PeerVote::Count() const {
  std::vector<Finding> findings(votes_.size());
  for (const Ballot& ballot : distinct_) {
    const Yardstick yardstick(*this, ballot);
    std::vector<Finding> by_ballot(distinct_.size());
    for (size_t i = 0; i < distinct_.size(); ++i)
      by_ballot[i].confirmed = yardstick.Agrees(distinct_[i]);
    const size_t majority =
        std::ranges::count_if(votes_, [&](size_t vote) { return by_ballot[vote].confirmed; });
    if (majority < kSmallestMajority || 2 * majority <= votes_.size()) continue;

    for (size_t i = 0; i < distinct_.size(); ++i) {
      if (by_ballot[i].confirmed) continue;
      std::optional<RunnerResult>& conviction = by_ballot[i].conviction;
      conviction = yardstick.Convict(distinct_[i]);
      if (!conviction) continue;
      conviction->set_message(
          absl::StrCat("it differs from ", majority, " of ", votes_.size(),
                       " candidates on constant inputs: ", conviction->message()));
    }
    for (size_t i = 0; i < votes_.size(); ++i) findings[i] = by_ballot[votes_[i]];
    break;
  }
  return findings;
}

}  // namespace kdyno
