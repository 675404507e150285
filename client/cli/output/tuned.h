// What tuning has found, for scripts and for people.
#ifndef KDYNO_CLIENT_CLI_OUTPUT_TUNED_H_
#define KDYNO_CLIENT_CLI_OUTPUT_TUNED_H_

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/cli/output/json.h"
#include "kdyno/v1/tune.pb.h"

namespace kdyno {

// One workload's part.
struct Tuned {
  // A C identifier that no other of its job has. Empty for a lone workload that was given none.
  std::string name;
  v1::TuneTask task;
  v1::TaskProgress progress;
  std::vector<std::string> files;  // The paths of its export.
};

// `progress` may be shorter than `spec`, as it is before a job runs.
std::vector<Tuned> TunedOf(const v1::TuneSpec& spec, const v1::TuneProgress& progress);

using Failures = std::map<std::string, int64_t>;

struct Totals {
  // Of one pass, in which each workload runs as often as its weight says, or of one call of a lone
  // workload. Unset until every one has a kernel.
  std::optional<double> time_s;
  double gflops = 0;
  bool checked = true;
  bool simulated = false;
  int64_t trials = 0;
  Failures failures;
};

Totals TotalsOf(std::span<const Tuned> tuned);

// As users see it: "running", "cancelled".
std::string StateName(v1::TuningState state);

// "2 timeout, 1 crash", or "none".
std::string FailuresText(const Failures& failures);

// The first workload, or its name, and how many follow.
std::string TitleOf(std::span<const Tuned> tuned);

// "1.21 ms, 88.7 GFLOP/s".
std::string SpeedText(double time_s, double gflops);

// "AMD EPYC 9B14, 2 threads".
std::string DeviceText(const v1::Record& record);

// A line for each workload and, if there are several, one with their totals. Each starts with the
// fields of `common`.
std::string TunedJson(const JsonObject& common, std::span<const Tuned> tuned);

// The same as a table, and where it was measured.
std::string TunedText(std::span<const Tuned> tuned);

// Where the export went, or nothing.
std::string ExportText(std::span<const Tuned> tuned);

// One line on a job that is not done.
std::string ProgressText(const v1::Tuning& tuning);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_OUTPUT_TUNED_H_
