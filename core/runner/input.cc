#include "core/runner/input.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/api_limits.h"
#include "core/base/digest.h"
#include "core/base/dtype.h"
#include "core/base/require.h"
#include "core/base/status_macros.h"
#include "core/runner/op_arguments.h"

namespace kdyno {
namespace {

constexpr int kMaxArguments = 256;
constexpr int kMaxDimensions = 32;
constexpr double kMaxTensorBytes = 0x1p40;
constexpr int kMaxSamples = 10'000;

absl::Status RequireDigest(std::string_view field, std::string_view digest) {
  return Require(IsDigest(digest), field, " is '", digest,
                 "': give the artifact's SHA-256, as 64 lower-case hex digits");
}

absl::Status RequireWithin(std::string_view field, double value, double highest) {
  return Require(value >= 0 && value <= highest, field, " is ", value, ": give a number from 0 to ",
                 highest);
}

absl::Status ValidateKernel(const v1::Kernel& kernel) {
  KDYNO_RETURN_IF_ERROR(RequireDigest("artifact", kernel.artifact()));
  for (const v1::Library& library : kernel.libraries()) {
    KDYNO_RETURN_IF_ERROR(RequireDigest("a library's artifact", library.artifact()));
  }
  if (!kernel.device_code().empty()) {
    KDYNO_RETURN_IF_ERROR(RequireDigest("device_code", kernel.device_code()));
  }
  if (!kernel.has_launch()) return absl::OkStatus();
  KDYNO_RETURN_IF_ERROR(Require(!kernel.on_cpu() && kernel.device_code().empty(),
                                "a launch goes with neither on_cpu nor device_code: drop it"));
  for (const auto* extents : {&kernel.launch().grid(), &kernel.launch().block()}) {
    const auto fits = [](int64_t extent) { return extent >= 1 && extent <= INT32_MAX; };
    KDYNO_RETURN_IF_ERROR(Require(extents->size() <= 3 && std::ranges::all_of(*extents, fits),
                                  "the launch has the extents ", absl::StrJoin(*extents, ","),
                                  ": give up to three, each from 1 to ", INT32_MAX));
  }
  return RequireWithin("shared_bytes", static_cast<double>(kernel.launch().shared_bytes()),
                       INT32_MAX);
}

absl::Status ValidateRange(const v1::Range& range, Dtype dtype) {
  const DtypeInfo& info = InfoOf(dtype);
  const std::string text = absl::StrCat("the range ", range.low(), "..", range.high());
  KDYNO_RETURN_IF_ERROR(
      Require(IsFloat(dtype) ? range.low() <= range.high() : std::ceil(range.low()) <= range.high(),
              text, " holds no ", info.name, " value: put the lower bound first"));
  return Require(range.low() >= info.lowest && range.high() <= info.highest, text, " exceeds ",
                 info.name, ": stay within ", info.lowest, "..", info.highest);
}

absl::Status ValidateTensor(const v1::Tensor& tensor) {
  KDYNO_ASSIGN_OR_RETURN(const Dtype dtype, ParseDtype(tensor.dtype()));
  KDYNO_RETURN_IF_ERROR(Require(v1::Role_IsValid(tensor.role()), "unknown role"));
  KDYNO_RETURN_IF_ERROR(Require(tensor.shape_size() <= kMaxDimensions, "a tensor has at most ",
                                kMaxDimensions, " dimensions"));
  const std::string shape = absl::StrJoin(tensor.shape(), "x");
  auto bytes = static_cast<double>(InfoOf(dtype).size);
  for (const int64_t extent : tensor.shape()) {
    KDYNO_RETURN_IF_ERROR(Require(extent >= 0, "the shape ", shape, " has a negative extent"));
    bytes *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  KDYNO_RETURN_IF_ERROR(
      Require(bytes <= kMaxTensorBytes, "the shape ", shape, " is over a tensor's limit of 1 TiB"));

  if (tensor.has_range()) KDYNO_RETURN_IF_ERROR(ValidateRange(tensor.range(), dtype));
  if (!tensor.data().empty()) KDYNO_RETURN_IF_ERROR(RequireDigest("data", tensor.data()));
  KDYNO_RETURN_IF_ERROR(
      Require(tensor.role() != v1::ROLE_OUT || (tensor.data().empty() && !tensor.has_range()),
              "an output starts as poison, so it takes no data or range: make it an in-out"));
  if (tensor.expected().empty()) return absl::OkStatus();
  KDYNO_RETURN_IF_ERROR(Require(tensor.role() == v1::ROLE_OUT || tensor.role() == v1::ROLE_INOUT,
                                "only an output or an in-out can have expected values"));
  return RequireDigest("expected", tensor.expected());
}

absl::Status ValidateArgument(const v1::Argument& argument) {
  if (argument.has_tensor()) return ValidateTensor(argument.tensor());
  KDYNO_RETURN_IF_ERROR(Require(argument.has_scalar(), "give a tensor or a scalar"));
  KDYNO_ASSIGN_OR_RETURN(const Dtype dtype, ParseDtype(argument.scalar().dtype()));
  return ParseScalar(dtype, argument.scalar().value()).status();
}

absl::Status ValidateCheck(const RunnerInput& input) {
  const v1::Check& check = input.check();
  KDYNO_RETURN_IF_ERROR(RequireWithin("rtol", check.rtol(), 1e300));
  KDYNO_RETURN_IF_ERROR(RequireWithin("atol", check.atol(), 1e300));
  if (check.has_reference()) {
    KDYNO_RETURN_IF_ERROR(WithContext(ValidateKernel(check.reference()), "reference"));
  }
  if (check.has_op()) KDYNO_RETURN_IF_ERROR(ValidateOp(input));
  const auto any_tensor = [&](auto predicate) {
    return std::ranges::any_of(input.arguments(), [&](const v1::Argument& argument) {
      return argument.has_tensor() && predicate(argument.tensor());
    });
  };
  if (!any_tensor([](const v1::Tensor& tensor) { return !tensor.expected().empty(); })) {
    return Require(!check.has_reference() ||
                       any_tensor([](const v1::Tensor& t) { return t.role() != v1::ROLE_IN; }),
                   "a reference needs an output to compare: give one with --out or --inout");
  }
  KDYNO_RETURN_IF_ERROR(Require(check.against_case() == v1::Check::AGAINST_NOT_SET,
                                "give expected values or another check, not both"));
  return Require(!any_tensor([](const v1::Tensor& tensor) {
    return tensor.role() != v1::ROLE_OUT && tensor.data().empty();
  }),
                 "expected values need the inputs that they came from: give every input's data, "
                 "as a .npy file");
}

absl::Status ValidateNumbers(const RunnerInput& input) {
  const v1::FixedTiming& fixed = input.timing().fixed();
  const double samples = 1.0 * std::max(fixed.repeat(), 1) * std::max(fixed.alloc_repeat(), 1);
  const struct {
    std::string_view field;
    double value;
    double highest;
  } numbers[] = {
      {"number", 1.0 * fixed.number(), INT32_MAX},
      {"repeat", 1.0 * fixed.repeat(), kMaxSamples},
      {"alloc_repeat", 1.0 * fixed.alloc_repeat(), kMaxSamples},
      {"repeat times alloc_repeat", samples, kMaxSamples},
      {"min_repeat_ms", fixed.min_repeat_ms(), kMaxSeconds * 1000},
      {"threads", 1.0 * input.placement().threads(), INT32_MAX},
      {"timeout_s", input.limits().timeout_s(), kMaxSeconds},
      {"queue_timeout_s", input.limits().queue_timeout_s(), kMaxSeconds},
      {"memory_bytes", static_cast<double>(input.limits().memory_bytes()), 0x1p62},
      {"the number of arguments", 1.0 * input.arguments_size(), kMaxArguments},
  };
  for (const auto& [field, value, highest] : numbers) {
    KDYNO_RETURN_IF_ERROR(RequireWithin(field, value, highest));
  }
  return absl::OkStatus();
}

int64_t TensorBytes(const v1::Tensor& tensor) {
  auto bytes = static_cast<int64_t>(InfoOf(*ParseDtype(tensor.dtype())).size);
  for (const int64_t extent : tensor.shape()) bytes *= extent;
  return bytes;
}

}  // namespace

absl::Status ValidateInput(const RunnerInput& input) {
  KDYNO_RETURN_IF_ERROR(ValidateNumbers(input));
  // What failed to build has no artifact to name.
  if (input.kernel().build().error().empty()) {
    KDYNO_RETURN_IF_ERROR(WithContext(ValidateKernel(input.kernel()), "kernel"));
    KDYNO_RETURN_IF_ERROR(
        Require(!input.kernel().on_cpu(),
                "on_cpu is for a reference: to measure on a CPU, give an llvm target"));
  }
  for (int i = 0; i < input.arguments_size(); ++i) {
    KDYNO_RETURN_IF_ERROR(
        WithContext(ValidateArgument(input.arguments(i)), absl::StrCat("argument ", i)));
  }
  return ValidateCheck(input);
}

absl::Status ValidateInputs(std::span<const RunnerInput> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const absl::Status status = ValidateInput(inputs[i]); !status.ok()) {
      const std::string& name = inputs[i].name();
      return WithContext(status, name.empty() ? absl::StrCat("input ", i)
                                              : absl::StrCat("input ", i, " (", name, ")"));
    }
  }
  const auto together = std::ranges::count_if(
      inputs, [](const RunnerInput& input) { return input.timing().together(); });
  return Require(together <= kMaxTogether, together,
                 " inputs set timing.together, and the limit is ", kMaxTogether,
                 ": split the batch");
}

std::vector<ArtifactUse> ArtifactsOf(const RunnerInput& input) {
  std::vector<ArtifactUse> uses;
  if (!input.kernel().build().error().empty()) return uses;
  const auto add = [&](const std::string& digest, std::optional<int64_t> size) {
    if (!digest.empty()) uses.push_back({digest, size});
  };
  for (const v1::Kernel* kernel : {&input.kernel(), &input.check().reference()}) {
    add(kernel->artifact(), std::nullopt);
    add(kernel->device_code(), std::nullopt);
    for (const v1::Library& library : kernel->libraries()) add(library.artifact(), std::nullopt);
  }
  for (const v1::Argument& argument : input.arguments()) {
    if (!argument.has_tensor()) continue;
    add(argument.tensor().data(), TensorBytes(argument.tensor()));
    add(argument.tensor().expected(), TensorBytes(argument.tensor()));
  }
  return uses;
}

int64_t TotalTensorBytes(const RunnerInput& input) {
  int64_t bytes = 0;
  for (const v1::Argument& argument : input.arguments()) {
    if (argument.has_tensor()) bytes += TensorBytes(argument.tensor());
  }
  return bytes;
}

double TimeoutSeconds(const v1::Limits& limits) {
  return limits.timeout_s() > 0 ? limits.timeout_s() : 10;
}

int64_t MemoryLimitBytes(const v1::Limits& limits) {
  return limits.memory_bytes() > 0 ? limits.memory_bytes() : int64_t{2} << 30;
}

}  // namespace kdyno
