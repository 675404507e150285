#include "client/cli/inputs/settings.h"

#include <iomanip>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/inputs/arguments.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/runner/input.h"
#include "core/runner/op_arguments.h"
#include "core/target/target.h"

namespace kdyno {
namespace {

absl::Status RequirePositiveCounts(const MeasureOptions& options) {
  for (const auto& [flag, count] :
       {std::pair("--number", options.number), std::pair("--repeat", options.repeat),
        std::pair("--alloc-repeat", options.alloc_repeat)}) {
    KDYNO_RETURN_IF_ERROR(RequirePositive(flag, count));
  }
  return absl::OkStatus();
}

v1::Timing TimingOf(const MeasureOptions& options) {
  v1::Timing timing;
  timing.set_cold(options.cold);
  if (options.number) timing.mutable_fixed()->set_number(*options.number);
  if (options.repeat) timing.mutable_fixed()->set_repeat(*options.repeat);
  if (options.min_repeat_ms) timing.mutable_fixed()->set_min_repeat_ms(*options.min_repeat_ms);
  if (options.alloc_repeat) timing.mutable_fixed()->set_alloc_repeat(*options.alloc_repeat);
  if (options.flush_cache) timing.mutable_fixed()->set_flush_cache(true);
  return timing;
}

// Arguments that the user gave stand for the op's first ones, to give them data or ranges.
absl::Status AddOp(const std::string& argument, RunnerInput& input) {
  KDYNO_ASSIGN_OR_RETURN(const Workload workload, ReadWorkload(argument));
  const auto given = input.arguments();
  SetOp(workload, input);
  for (int i = 0; i < given.size(); ++i) {
    *(i < input.arguments_size() ? input.mutable_arguments(i) : input.add_arguments()) = given[i];
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<double> ParseTimeout(std::string_view flag, const std::string& text) {
  KDYNO_ASSIGN_OR_RETURN(const double seconds, ParseSeconds(flag, text));
  if (seconds > 0) return seconds;
  return absl::InvalidArgumentError(absl::StrCat(flag, " ", text, ": give a time above zero"));
}

absl::Status RequirePositive(std::string_view flag, std::optional<int64_t> count) {
  if (!count || *count > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(flag, " ", *count, ": give 1 or more"));
}

absl::StatusOr<v1::Placement> PlacementOf(const MeasureOptions& options) {
  KDYNO_RETURN_IF_ERROR(RequirePositive("--threads", options.threads));
  const std::string target = options.target.value_or("llvm");
  KDYNO_RETURN_IF_ERROR(WithContext(Target::Parse(target).status(), "--target"));
  v1::Placement placement;
  placement.set_target(ToValidUtf8(target));
  placement.set_threads(options.threads.value_or(0));
  for (const std::string& given : options.labels) {
    const std::string label = ToValidUtf8(given);
    const size_t equals = label.find('=');
    if (equals == 0 || equals == std::string::npos ||
        !placement.mutable_labels()
             ->try_emplace(label.substr(0, equals), label.substr(equals + 1))
             .second) {
      return absl::InvalidArgumentError(
          absl::StrCat("--label ", label, ": write KEY=VALUE, with each key once"));
    }
  }
  return placement;
}

absl::StatusOr<v1::Limits> LimitsOf(const MeasureOptions& options) {
  v1::Limits limits;
  limits.set_priority(options.priority);
  if (options.timeout) {
    KDYNO_ASSIGN_OR_RETURN(const double seconds, ParseTimeout("--timeout", *options.timeout));
    limits.set_timeout_s(seconds);
  }
  if (options.memory) {
    const absl::StatusOr<int64_t> bytes = ParseBytes(*options.memory);
    KDYNO_RETURN_IF_ERROR(WithContext(bytes.status(), "--memory"));
    limits.set_memory_bytes(*bytes);
  }
  if (options.queue_timeout) {
    KDYNO_ASSIGN_OR_RETURN(const double seconds,
                           ParseSeconds("--queue-timeout", *options.queue_timeout));
    limits.set_queue_timeout_s(seconds);
  }
  return limits;
}

absl::StatusOr<RunnerInput> CommonInput(const MeasureOptions& options, Artifacts& artifacts) {
  KDYNO_RETURN_IF_ERROR(RequirePositiveCounts(options));
  RunnerInput input;
  KDYNO_ASSIGN_OR_RETURN(const auto arguments, ParseArguments(options.arguments, artifacts));
  input.mutable_arguments()->Assign(arguments.begin(), arguments.end());
  KDYNO_ASSIGN_OR_RETURN(*input.mutable_placement(), PlacementOf(options));
  KDYNO_ASSIGN_OR_RETURN(*input.mutable_limits(), LimitsOf(options));
  *input.mutable_timing() = TimingOf(options);

  v1::Kernel& kernel = *input.mutable_kernel();
  kernel.set_artifact(artifacts.Add(""));
  kernel.set_entry(ToValidUtf8(options.entry));
  v1::Check& check = *input.mutable_check();
  if (options.reference) {
    *check.mutable_reference() = kernel;
    check.mutable_reference()->set_entry(
        ToValidUtf8(options.reference_entry.value_or(options.entry)));
  }
  if (options.op) KDYNO_RETURN_IF_ERROR(WithContext(AddOp(*options.op, input), "--op"));
  if (options.check_peers) check.mutable_peers();
  if (options.rtol) check.set_rtol(*options.rtol);
  if (options.atol) check.set_atol(*options.atol);
  KDYNO_RETURN_IF_ERROR(ValidateInput(input));
  return input;
}

absl::StatusOr<BuildOptions> BuildOptionsOf(const MeasureOptions& options) {
  KDYNO_ASSIGN_OR_RETURN(const double timeout,
                         ParseTimeout("--build-timeout", options.build_timeout));
  BuildOptions build = {.compiler = options.compiler,
                        .libraries = {options.libraries.begin(), options.libraries.end()},
                        .timeout = std::chrono::duration<double>(timeout)};
  for (const std::string& folder : options.include_folders) build.flags.push_back("-I" + folder);
  for (const std::string& flags : options.cflags) {
    std::istringstream words(flags);
    for (std::string word; words >> std::quoted(word);) build.flags.push_back(word);
  }
  return build;
}

}  // namespace kdyno
