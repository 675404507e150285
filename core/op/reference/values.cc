#include "core/op/reference/values.h"

#include <cmath>
#include <cstring>

namespace kdyno::reference {
namespace {

// Calls `function` with the unsigned type of that size.
template <typename Function>
void WithWord(size_t size, Function function) {
  if (size == 1) return function(uint8_t{});
  if (size == 2) return function(uint16_t{});
  if (size == 4) return function(uint32_t{});
  return function(uint64_t{});
}

}  // namespace

Values Values::Zeros(Dtype dtype, size_t size) {
  Values values{dtype};
  values.Clear(size);
  return values;
}

void Values::Clear(size_t size) {
  reals.clear();
  integers.clear();
  variances.clear();
  IsFloat(dtype) ? reals.resize(size) : integers.resize(size);
}

Values Values::FromBytes(Dtype dtype, std::string_view elements) {
  Values values = Zeros(dtype, elements.size() / InfoOf(dtype).size);
  if (IsFloat(dtype)) {
    DecodeElements(dtype, elements.data(), values.reals);
    return values;
  }
  WithWord(InfoOf(dtype).size, [&](auto word) {
    for (size_t i = 0; i < values.integers.size(); ++i) {
      std::memcpy(&word, &elements[i * sizeof word], sizeof word);
      values.integers[i] = static_cast<int64_t>(word);
    }
  });
  values.Overflow();
  return values;
}

std::string Values::ToBytes() const {
  std::string elements(size() * InfoOf(dtype).size, '\0');
  EncodeElements(dtype, reals, elements.data());
  WithWord(InfoOf(dtype).size, [&]<typename Word>(Word word) {
    for (size_t i = 0; i < integers.size(); ++i) {
      word = static_cast<Word>(integers[i]);
      std::memcpy(&elements[i * sizeof word], &word, sizeof word);
    }
  });
  return elements;
}

std::vector<double> Values::ToReals() const {
  if (IsFloat(dtype)) return reals;
  std::vector<double> converted(integers.size());
  for (size_t i = 0; i < integers.size(); ++i) {
    converted[i] = dtype == Dtype::kU64 ? static_cast<double>(static_cast<uint64_t>(integers[i]))
                                        : static_cast<double>(integers[i]);
  }
  return converted;
}

void Values::Overflow() {
  const DtypeInfo info = InfoOf(dtype);
  for (double& x : reals) x = std::abs(x) > info.highest ? x * INFINITY : x;
  const size_t spare = info.kind == DtypeKind::kBool ? 63 : 64 - 8 * info.size;
  if (info.kind == DtypeKind::kSigned) {
    for (int64_t& x : integers)
      x = static_cast<int64_t>(static_cast<uint64_t>(x) << spare) >> spare;
  } else {
    for (int64_t& x : integers) x &= static_cast<int64_t>(UINT64_MAX >> spare);
  }
}

}  // namespace kdyno::reference
