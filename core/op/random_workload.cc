#include "core/op/random_workload.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/op/workload.h"

namespace kdyno {
namespace {

constexpr int64_t kMaxWork = 200'000;
constexpr std::array<int64_t, 8> kSmall = {1, 1, 2, 3, 3, 4, 5, 6};
constexpr std::array<int64_t, 16> kLarge = {7,  8,  9,  11, 12, 13, 15, 16,
                                            17, 18, 24, 31, 32, 33, 37, 67};

template <typename Items>
const auto& Pick(const Items& items, Random& random) {
  return items[random.Bits() % items.size()];
}

// About two of a workload's `sizes` sizes are large.
int64_t DrawSize(size_t sizes, Random& random) {
  return random.Bits() % (sizes + 1) < 2 ? Pick(kLarge, random) : Pick(kSmall, random);
}

// The first shape is free, and a later one broadcasts with it.
std::vector<int64_t> DrawShape(const std::vector<int64_t>& first, Random& random) {
  std::vector<int64_t> shape(1 + random.Bits() % 4);
  for (size_t back = 1; back <= shape.size(); ++back) {
    int64_t& extent = shape[shape.size() - back] = DrawSize(shape.size(), random);
    if (back > first.size() || first[first.size() - back] == 1) continue;
    extent = random.Bits() % 2 == 0 ? 1 : first[first.size() - back];
  }
  return shape;
}

std::vector<int64_t> DrawAxes(size_t rank, Random& random) {
  std::vector<int64_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  for (size_t i = 1; i < rank; ++i) std::swap(axes[i], axes[random.Bits() % (i + 1)]);
  if (random.Bits() % 3 != 0) axes.resize(1 + random.Bits() % rank);
  return axes;
}

std::string DrawFields(const Op& op, Random& random) {
  const size_t sizes =
      std::ranges::count_if(op.fields, [](const Field& field) { return !field.default_value; });
  std::vector<int64_t> shape;
  std::vector<std::string> parts;
  for (const Field& field : op.fields) {
    if (field.default_value && random.Bits() % 3 == 0) continue;
    const auto draw = [&]() -> std::string {
      switch (field.type) {
        case FieldType::kCount:
          return absl::StrCat(field.default_value ? 1 + random.Bits() % 3
                                                  : DrawSize(sizes, random));
        case FieldType::kNatural:
          return absl::StrCat(random.Bits() % 3);
        case FieldType::kReal:
          return absl::StrCat(random.Uniform(0.001, 1));
        case FieldType::kBool:
          return random.Bits() % 2 == 0 ? "false" : "true";
        case FieldType::kChoice:
        case FieldType::kDtype:
          return Pick(field.choices, random);
        case FieldType::kShape:
          shape = DrawShape(shape, random);
          return absl::StrJoin(shape, "x");
        case FieldType::kAxes:
          return absl::StrJoin(DrawAxes(std::max<size_t>(shape.size(), 1), random), "x");
      }
      return "";
    };
    parts.push_back(field.name + "=" + draw());
  }
  return absl::StrJoin(parts, ",");
}

bool IsSmall(const Computation& computation) {
  const auto is_small = [](const Tensor& tensor) { return tensor.elements() <= kMaxWork; };
  return computation.Operations() <= kMaxWork &&
         std::ranges::all_of(computation.inputs, is_small) &&
         std::ranges::all_of(computation.stages, is_small, &Stage::tensor);
}

}  // namespace

std::string RandomWorkloadSpelling(Random& random) {
  std::vector<const Op*> ops = Ops();
  std::erase_if(ops, [](const Op* op) { return op->IsIntrinsic(); });
  return RandomWorkloadSpelling(*Pick(ops, random), random);
}

std::string RandomWorkloadSpelling(const Op& op, Random& random) {
  while (true) {
    const absl::StatusOr<Workload> workload = ParseWorkload(op.name + ":" + DrawFields(op, random));
    if (workload.ok() && IsSmall(workload->computation)) return workload->spelling;
  }
}

}  // namespace kdyno
