#include "client/cli/inputs/schedules.h"

#include <unistd.h>

#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cli/inputs/sweep.h"
#include "core/base/api_limits.h"
#include "core/base/status_macros.h"
#include "core/schedule/stored/stored_trace.h"

namespace kdyno {
namespace {

constexpr char kDefault[] = "default";

// Of "7", "1,2,3" or "0..99".
absl::StatusOr<std::vector<uint64_t>> ParseSeeds(std::string_view list) {
  std::vector<uint64_t> seeds;
  for (const std::string_view item : absl::StrSplit(list, ',')) {
    const std::vector<std::string_view> ends = absl::StrSplit(item, absl::MaxSplits("..", 1));
    KDYNO_ASSIGN_OR_RETURN(const uint64_t first, ParseSeed(ends.front()));
    KDYNO_ASSIGN_OR_RETURN(const uint64_t last, ParseSeed(ends.back()));
    if (last < first || last - first >= kMaxFuturesPerCall - seeds.size()) {
      return absl::InvalidArgumentError(absl::StrCat("--seed ", list, ": give from 1 to ",
                                                     kMaxFuturesPerCall,
                                                     " seeds, as in 1,2,3 or 0..99"));
    }
    for (uint64_t i = 0; i <= last - first; ++i) seeds.push_back(first + i);
  }
  return seeds;
}

// Every candidate, in the command line's order. A file that is no schedule has no flag's name.
std::vector<ScheduleFlag> InOrder(const Options& options) {
  std::vector<ScheduleFlag> words;
  auto flag = options.measure.schedules.begin();
  for (size_t i = 0; i <= options.operands.size(); ++i) {
    for (; flag != options.measure.schedules.end() && flag->operands_before == i; ++flag) {
      words.push_back(*flag);
    }
    if (i == options.operands.size()) break;
    const std::string& file = options.operands[i];
    words.push_back({absl::EndsWithIgnoreCase(file, ".json") ? "--schedule" : "", file});
  }
  if (words.empty()) words.push_back({"--schedule", kDefault});
  return words;
}

}  // namespace

ScheduleJob ScheduleJobOf(const v1::Workload& workload, const std::string& schedule) {
  v1::CompileRequest request;
  *request.mutable_workload() = workload;
  if (schedule == kDefault) return request;
  KDYNO_ASSIGN_OR_RETURN(const Trace trace, ReadTrace(schedule));
  *request.mutable_trace() = ToMessage(trace);
  return request;
}

absl::StatusOr<uint64_t> ParseSeed(std::string_view text) {
  if (uint64_t seed; absl::SimpleAtoi(text, &seed)) return seed;
  return absl::InvalidArgumentError(
      absl::StrCat("--seed: '", text, "' is not a whole number from 0 to 2^64 - 1"));
}

absl::StatusOr<Target> WithThreads(const Target& target, std::optional<int> threads) {
  if (!threads || target.kind().threads_option.empty()) return target;
  if (*threads < 1) {
    return absl::InvalidArgumentError(absl::StrCat("--threads ", *threads, ": give 1 or more"));
  }
  TargetOptions options = target.options();
  options["kind"] = target.kind().name;
  options[target.kind().threads_option] = int64_t{*threads};
  return Target::Create(std::move(options));
}

absl::StatusOr<Operands> SortOperands(const Options& options, const v1::Workload& workload) {
  const std::vector<ScheduleFlag> words = InOrder(options);
  std::vector<std::string> schedule_files;
  for (const ScheduleFlag& word : words) {
    if (word.name == "--schedule") schedule_files.push_back(word.value);
  }
  const FileNames names(schedule_files);

  Operands operands;
  for (const auto& [flag, value, unused] : words) {
    const size_t place = operands.files.size();
    if (flag.empty()) {
      operands.files.push_back(value);
    } else if (workload.spelling().empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          flag, " ", value, " needs its op: add one, as in --op matmul:m=128,n=128,k=128"));
    } else if (flag == "--schedule") {
      ScheduleJob job = ScheduleJobOf(workload, value);
      const bool unreadable = !job.ok() && access(value.c_str(), R_OK) != 0;
      operands.schedules.push_back({names.Of(value), place, std::move(job), unreadable});
    } else {
      KDYNO_ASSIGN_OR_RETURN(const std::vector<uint64_t> seeds, ParseSeeds(value));
      KDYNO_RETURN_IF_ERROR(CheckCandidateCount(operands.schedules.size() + seeds.size()));
      for (const uint64_t seed : seeds) {
        ScheduleJob job = ScheduleJobOf(workload, kDefault);
        job->set_seed(seed);
        operands.schedules.push_back({absl::StrCat("seed ", seed), place, std::move(job)});
      }
    }
  }
  return operands;
}

}  // namespace kdyno
