// The schedules that a command line names.
#ifndef KDYNO_CLIENT_CLI_INPUTS_SCHEDULES_H_
#define KDYNO_CLIENT_CLI_INPUTS_SCHEDULES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/build/schedule_builder.h"
#include "client/cli/options.h"
#include "core/target/target.h"
#include "kdyno/v1/input.pb.h"

namespace kdyno {

// `schedule` is a file, or "default".
ScheduleJob ScheduleJobOf(const v1::Workload& workload, const std::string& schedule);

absl::StatusOr<uint64_t> ParseSeed(std::string_view text);

// `target`, with the value of --threads as its num-cores.
absl::StatusOr<Target> WithThreads(const Target& target, std::optional<int> threads);

struct ScheduleCandidate {
  std::string name;
  size_t files_before;  // Its place among the other candidates.
  ScheduleJob job;
  bool unreadable = false;
};

struct Operands {
  std::vector<std::string> files;  // Those that are not schedules.
  std::vector<ScheduleCandidate> schedules;
};

// Sorts the candidates of run, compare or build. If none is named, that is the default schedule.
// `workload` is that of --op, and may be empty.
absl::StatusOr<Operands> SortOperands(const Options& options, const v1::Workload& workload);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_INPUTS_SCHEDULES_H_
