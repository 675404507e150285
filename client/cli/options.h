// A command line, taken apart. Values with a syntax of their own stay text, for the code that knows
// it and can say what is wrong.
#ifndef KDYNO_CLIENT_CLI_OPTIONS_H_
#define KDYNO_CLIENT_CLI_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kdyno {

enum class Command : uint8_t {
  kRun,
  kCompare,
  kBuild,
  kEmit,
  kTune,
  kBest,
  kExportRecords,
  kImportRecords,
  kWait,
  kCancel,
  kJobs,
  kWorkers,
  kOps,
  kTarget,
  kTargets,
  kAttach,
  kDoctor,
  kCompletion,
  kDrain,
  kResume,
  kListUsers,
  kGrant,
  kRevoke,
  kSetAllowance,
  // From here on, another program takes over.
  kServe,
  kInit,
  kBackUp,
  kWorker,
};

// One of --in, --out, --inout, --scalar and --expect.
struct ArgumentFlag {
  std::string name;
  std::string value;
};

// One of --schedule and --seed.
struct ScheduleFlag {
  std::string name;
  std::string value;
  size_t operands_before = 0;
};

// --grid, --block and --shared.
struct LaunchFlags {
  std::optional<std::string> grid = std::nullopt;
  std::optional<std::string> block = std::nullopt;
  std::optional<std::string> shared = std::nullopt;
};

// The flags of run, compare and build. Those that tuning shares with them are here too.
struct MeasureOptions {
  std::vector<ArgumentFlag> arguments;  // In the order given.
  std::string entry;
  LaunchFlags launch;

  std::vector<ScheduleFlag> schedules;  // In the order given.

  std::vector<std::string> defines;
  std::vector<std::string> include_folders;
  std::string compiler;
  std::vector<std::string> cflags;
  std::vector<std::string> libraries;
  std::string build_timeout = "60s";

  std::optional<std::string> op;
  std::optional<std::string> reference;
  std::optional<std::string> reference_entry;
  LaunchFlags reference_launch;
  bool check_peers = false;
  std::optional<double> rtol;
  std::optional<double> atol;

  std::optional<std::string> target;
  std::vector<std::string> labels;
  std::optional<int> threads;

  std::optional<int> number;
  std::optional<int> repeat;
  std::optional<double> min_repeat_ms;
  std::optional<int> alloc_repeat;
  bool flush_cache = false;
  bool cold = false;

  std::optional<std::string> timeout;
  std::optional<std::string> memory;
  std::optional<std::string> queue_timeout;
  int priority = 0;

  bool detach = false;
  std::string artifact_folder;
};

struct EmitOptions {
  std::string target = "llvm";
  std::optional<int> threads;
  std::string schedule = "default";
  std::optional<std::string> seed;
  std::string format = "loops";
  std::optional<std::string> export_folder;
  std::string entry;
  std::string build_timeout = "60s";
};

// The flags of tune, best and records, and those of wait for a tuning job.
struct TuneOptions {
  std::optional<std::string> time;
  std::optional<int64_t> trials;
  std::string seed = "0";
  std::string strategy = "evolution";
  std::vector<std::string> mutators;
  bool ignore_records = false;
  bool dry_run = false;

  std::optional<std::string> export_folder;
  std::optional<std::string> report;
  std::optional<std::string> format;
  std::optional<std::string> output;
};

struct AccessOptions {
  std::string role = "client";
  std::optional<double> share;
  std::optional<int64_t> max_queued;
  std::optional<std::string> daily_time;
};

struct Options {
  Command command = Command::kRun;
  // Files, ids, a target's words, or the arguments that serve and worker pass on.
  std::vector<std::string> operands;

  bool json = false;
  std::string coordinator;
  std::string data_folder;

  MeasureOptions measure;
  EmitOptions emit;
  TuneOptions tune;
  AccessOptions access;
  int limit = 20;
  bool unfinished = false;
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_OPTIONS_H_
