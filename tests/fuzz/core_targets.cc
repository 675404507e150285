// What a coordinator or a worker reads in a request. A canonical form must read back as itself.
#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_split.h"
#include "core/base/address.h"
#include "core/base/cpus.h"
#include "core/base/digest.h"
#include "core/op/workload.h"
#include "core/runner/input.h"
#include "core/runner/tensor_spec.h"
#include "core/schedule/schedule.h"
#include "core/schedule/stored/stored_trace.h"
#include "core/search/mutators/built_in.h"
#include "core/target/target.h"
#include "tests/fuzz/fuzz_target.h"

namespace kdyno::fuzz {
namespace {

bool IsWorkload(std::string_view spelling, std::string_view definition) {
  const auto workload = ParseWorkload(spelling, definition);
  Require(!absl::IsInternal(workload.status()));
  if (!workload.ok()) return false;
  const Workload again = ParseWorkload(workload->spelling, workload->definition).value();
  Require(again.spelling == workload->spelling && again.definition == workload->definition);
  Require(again.computation.Arguments().size() > again.computation.inputs.size());
  return true;
}

const Registrar kWorkload("workload", [](std::string_view input) { return IsWorkload(input, ""); });

// A line of fields, and then the definition.
const Registrar kNotation("notation", [](std::string_view input) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(input, absl::MaxSplits('\n', 1));
  return IsWorkload("own:" + parts.first, parts.second);
});

const Registrar kTarget("target", [](std::string_view input) {
  const auto target = Target::Parse(input);
  if (!target.ok()) return false;
  Require(Target::Parse(target->ToJson()) == target);
  return true;
});

// Only a replay reads the steps' operands.
const Registrar kTrace("trace", [](std::string_view input) {
  static const Workload kMatmul = ParseWorkload("matmul:m=16,n=16,k=16").value();
  const auto trace = TraceFromJson(input);
  if (!trace.ok()) return false;
  const std::string json = TraceToJson(*trace);
  Require(TraceToJson(TraceFromJson(json).value()) == json);
  return Schedule::Replay(kMatmul.computation, *trace).ok();
});

const Registrar kMutator("mutator",
                         [](std::string_view input) { return ParseMutators(input, 1).ok(); });

// A serialized RunnerInput. What passes must be safe for the functions that trust it.
const Registrar kRunnerInput("runner_input", [](std::string_view input) {
  RunnerInput message;
  if (!message.ParseFromString(input) || !ValidateInputs({&message, 1}).ok()) return false;
  size_t bytes = 0;
  for (const TensorSpec& tensor : TensorsOf(message)) bytes += tensor.bytes();
  Require(std::cmp_equal(bytes, TotalTensorBytes(message)));
  for (const ArtifactUse& use : ArtifactsOf(message)) Require(IsDigest(use.digest));
  Require(TimeoutSeconds(message.limits()) > 0 && MemoryLimitBytes(message.limits()) > 0);
  return true;
});

const Registrar kAddress("address",
                         [](std::string_view input) { return ParseEndpoint(input).ok(); });

const Registrar kCpus("cpus", [](std::string_view input) {
  const auto cpus = ParseCpus(input);
  if (!cpus.ok()) return false;
  Require(!cpus->empty() && cpus->front() >= 0 && std::ranges::is_sorted(*cpus));
  return true;
});

}  // namespace
}  // namespace kdyno::fuzz
