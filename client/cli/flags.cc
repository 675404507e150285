#include "client/cli/flags.h"

#include <functional>
#include <string_view>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "core/base/version.h"

namespace kdyno {
namespace {

constexpr char kExample[] = R"(Example, for void kernel(const float* a, const float* b, float* c):
  kdyno run naive.c tiled.c -D TILE=16,32 --reference naive.c \
    --in f32:128x128 --in f32:128x128 --out f32:128x128
  kdyno run tiled.c --op matmul:m=128,n=128,k=128)";

constexpr char kTuneExample[] = R"(Example, for a checked kernel in out/kernel.h and out/kernel.o:
  kdyno tune matmul:m=512,n=512,k=512 --time 30s --export out)";

constexpr char kTuneFooter[] = R"(A file of workloads has a line for each, and # starts a comment:
  # [NAME] WORKLOAD [WEIGHT]
  qkv  matmul:m=128,n=2304,k=768  12

Examples:
  kdyno tune matmul:m=512,n=512,k=512 --time 30s --export out
  kdyno tune bert.txt --threads 4 --time 5m --export out --report bert.html

Ctrl-C ends the search, and still prints and exports the best so far.)";

constexpr char kBestFooter[] = R"(Examples:
  kdyno best matmul:m=512,n=512,k=512 --export out
  kdyno best matmul:m=512,n=512,k=512 --format trace > schedule.json)";

constexpr char kRecordsFooter[] = R"(Example, to take what one farm has learnt to another:
  kdyno records export --coordinator old:50051 --output records.jsonl
  kdyno records import records.jsonl --coordinator new:50051)";

constexpr char kAccessFooter[] = R"(Examples, on the coordinator's machine or with an admin's token:
  kdyno access grant NAME
  kdyno access set NAME --share 2 --daily 8h
  kdyno access revoke NAME)";

constexpr char kExitStatus[] = R"(

Exit status: 0 success; 1 a candidate is not ok, or tuning found nothing;
2 a wrong call or unreadable input; 3 the coordinator is unreachable or refuses.)";

constexpr char kWorkloadsHelp[] = "As in matmul:m=128,n=128,k=128 or my.op:m=4, or a file of them";
constexpr char kWorkerHelp[] = "A name from `kdyno workers`";
constexpr char kIdHelp[] = "A future's id, a batch's, or a tuning job's";

// Declares flags under one heading of a command's help.
class FlagGroup {
 public:
  FlagGroup(CLI::App& command, const char* heading) : command_(command), heading_(heading) {}

  template <typename Value>
  CLI::Option* Add(const char* name, const char* type, Value& value, const char* help) {
    return command_.add_option(name, value, help)->option_text(type)->group(heading_);
  }

  CLI::Option* AddSwitch(const char* name, bool& value, const char* help) {
    return command_.add_flag(name, value, help)->option_text(" ")->group(heading_);
  }

  // Each use takes exactly one value, and reaches `take` in the order of the command line.
  void AddRepeated(const char* name, const char* type,
                   const std::function<void(const std::string&)>& take, const char* help) {
    command_.add_option_function(name, take, help)
        ->trigger_on_parse()
        ->option_text(type)
        ->group(heading_);
  }

 private:
  CLI::App& command_;
  const char* heading_;
};

auto Into(std::vector<std::string>& values) {
  return [&values](const std::string& value) { values.push_back(value); };
}

void AddArgumentFlags(CLI::App& command, MeasureOptions& options) {
  FlagGroup flags(command, "Arguments, in the kernel's order");
  const auto add = [&](const char* name, const char* type, const char* help) {
    const auto take = [name, &options](const std::string& value) {
      options.arguments.push_back({name, value});
    };
    flags.AddRepeated(name, type, take, help);
  };
  add("--in", "TENSOR", "An input: f32:128x128, i32:64:0..999 or x.npy");
  add("--out", "TENSOR", "An output; a .npy file gives its expected values");
  add("--inout", "TENSOR", "A tensor that is read and written");
  add("--scalar", "DTYPE=VALUE", "A value, as in i32=128");
  add("--expect", "FILE.npy", "Expected values of the --out or --inout before it");
  flags.Add("--entry", "NAME", options.entry, "The function to call (default: kernel, or TVM's)");
}

void AddLaunchFlags(CLI::App& command, MeasureOptions& options) {
  FlagGroup flags(command, "A CUDA launch; each may use the -D names, as in 4096/TILE");
  flags.Add("--grid", "X,Y,Z", options.launch.grid, "Blocks");
  flags.Add("--block", "X,Y,Z", options.launch.block, "Threads in a block");
  flags.Add("--shared", "BYTES", options.launch.shared, "Dynamic shared memory for a block");
}

void AddScheduleFlags(CLI::App& command, MeasureOptions& options) {
  FlagGroup flags(command, "Schedules of the --op, as candidates");
  const CLI::Option* files = command.get_option("FILE");
  const auto add = [&](const char* name, const char* type, const char* help) {
    const auto take = [name, files, &options](const std::string& value) {
      options.schedules.push_back({name, value, files->count()});
    };
    flags.AddRepeated(name, type, take, help);
  };
  add("--schedule", "FILE|default", "A saved schedule, or the op's default one");
  add("--seed", "N1,N2..N3", "Schedules drawn from the search space");
}

void AddEmitFlags(CLI::App& command, EmitOptions& options) {
  FlagGroup flags(command, "Compiling");
  flags.Add("--target", "TARGET", options.target, "Default: llvm, which is this machine");
  flags.Add("--threads", "N", options.threads, "Default: the target's num-cores, or 1");
  flags.Add("--schedule", "FILE", options.schedule, "A saved schedule (default: the op's own)");
  flags.Add("--seed", "N", options.seed, "Draw a schedule from the search space");
  CLI::Option* format = flags.Add("--format", "FORMAT", options.format,
                                  "loops (default), llvm, asm, steps, trace or replay");
  flags
      .Add("--export", "DIR", options.export_folder,
           "Write kernel.h, with kernel.o and libkernel.so or kernel.ptx")
      ->excludes(format);
  flags.Add("--entry", "NAME", options.entry, "Names the function and files (default: kernel)");
  flags.Add("--build-timeout", "TIME", options.build_timeout, "Bounds the build (default 60s)");
}

void AddBuildFlags(CLI::App& command, MeasureOptions& options) {
  FlagGroup flags(command, "Building");
  flags.AddRepeated("-D", "NAME=V1,V2", Into(options.defines), "One candidate per combination");
  flags.AddRepeated("-I", "DIR", Into(options.include_folders), "A folder of headers");
  flags.Add("--cc", "PROGRAM", options.compiler, "The compiler: a clang, a gcc or an nvcc");
  flags.AddRepeated("--cflags", "FLAGS", Into(options.cflags), "More flags, as in -fopenmp");
  flags.AddRepeated("--lib", "FILE", Into(options.libraries),
                    "A shared library that travels with the kernel");
  flags.Add("--build-timeout", "TIME", options.build_timeout, "Bounds each build (default 60s)");
}

void AddCheckFlags(CLI::App& command, MeasureOptions& options) {
  FlagGroup flags(command, "Checking");
  CLI::Option* op = flags.Add("--op", "WORKLOAD", options.op,
                              "An op, or FILE.op:FIELDS, to check against; it gives the arguments");
  CLI::Option* reference =
      flags.Add("--reference", "FILE", options.reference, "A trusted kernel to check against")
          ->excludes(op);
  flags
      .Add("--reference-entry", "NAME", options.reference_entry, "Its function (default: --entry)")
      ->needs(reference);
  LaunchFlags& launch = options.reference_launch;
  flags.Add("--reference-grid", "X,Y,Z", launch.grid, "Its blocks (default: --grid)")
      ->needs(reference);
  flags.Add("--reference-block", "X,Y,Z", launch.block, "Its threads (default: --block)")
      ->needs(reference);
  flags.Add("--reference-shared", "BYTES", launch.shared, "Its shared memory (default: --shared)")
      ->needs(reference);
  flags.AddSwitch("--check-peers", options.check_peers, "Check against the candidates' majority")
      ->excludes(reference, op);
  flags.Add("--rtol", "X", options.rtol, "Relative tolerance, instead of the derived one");
  flags.Add("--atol", "X", options.atol, "Absolute tolerance, likewise");
}

void AddTimingFlags(CLI::App& command, MeasureOptions& options) {
  FlagGroup flags(command, "Fixed timing, as in TVM (default: adaptive)");
  flags.Add("--number", "N", options.number, "Calls per sample");
  flags.Add("--repeat", "N", options.repeat, "Samples");
  flags.Add("--min-repeat-ms", "MS", options.min_repeat_ms, "The least that a sample lasts");
  flags.Add("--alloc-repeat", "N", options.alloc_repeat, "Do it all N times, on new buffers");
  flags.AddSwitch("--flush-cache", options.flush_cache, "Flush the caches before each sample");
}

void AddRunningFlags(CLI::App& command, MeasureOptions& options) {
  FlagGroup flags(command, "Running");
  flags.Add("--target", "TARGET", options.target,
            "Which workers may run it (default: llvm, or cuda)");
  flags.AddRepeated("--label", "K=V", Into(options.labels), "A label that the worker must have");
  flags.Add("--threads", "N", options.threads, "Cores per candidate (default: num-cores, or 1)");
  flags.AddSwitch("--cold", options.cold, "Flush the caches before each timed call");
  flags.Add("--timeout", "TIME", options.timeout, "Bounds the load and each call (default 10s)");
  flags.Add("--memory", "SIZE", options.memory, "Bounds resident memory (default 2G)");
  flags.Add("--queue-timeout", "TIME", options.queue_timeout,
            "Bounds the wait for a matching worker (default 30s)");
  flags.Add("--priority", "N", options.priority, "Of your jobs, higher ones go first (default 0)");
}

void AddSearchFlags(CLI::App& command, Options& options) {
  TuneOptions& tune = options.tune;
  FlagGroup flags(command, "Searching");
  flags.Add("--time", "TIME", tune.time, "For all the workloads (default: 30s for each)");
  flags.Add("--trials", "N", tune.trials, "Programs to measure; with --time, whichever ends first");
  flags.Add("--seed", "N", tune.seed, "Default: 0");
  flags.Add("--strategy", "NAME", tune.strategy, "evolution (default) or random");
  flags.AddRepeated("--mutator", "NAME=WEIGHT", Into(tune.mutators),
                    "Those named replace the target's own set");
  flags.AddSwitch("--ignore-records", tune.ignore_records, "Start as if nothing had been stored");
  flags.AddSwitch("--detach", options.measure.detach, "Print the job's id and return");
  flags.AddSwitch("--dry-run", tune.dry_run, "Print the job as JSON, and start nothing");
}

FlagGroup AddExportFlags(CLI::App& command, const char* heading, Options& options) {
  FlagGroup flags(command, heading);
  flags.Add("--export", "DIR", options.tune.export_folder,
            "Write kernel.h, with kernel.o and libkernel.so or kernel.ptx");
  flags.Add("--entry", "NAME", options.measure.entry, "Names the function, or prefixes several");
  return flags;
}

void AddResultFlags(CLI::App& command, const char* heading, Options& options) {
  AddExportFlags(command, heading, options)
      .Add("--report", "FILE.html", options.tune.report,
           "Write a page with the plot and the schedule");
}

void AddBestFlags(CLI::App& command, Options& options) {
  FlagGroup flags(command, "As it was tuned");
  flags.Add("--target", "TARGET", options.measure.target, "Default: llvm, which is any CPU");
  flags.Add("--threads", "N", options.measure.threads, "Default: the target's num-cores, or 1");
  flags.AddSwitch("--cold", options.measure.cold, "With caches flushed before each call");
  AddExportFlags(command, "Its code", options)
      .Add("--format", "FORMAT", options.tune.format, "Print its steps, trace, loops, llvm or asm")
      ->excludes("--export");
}

void AddGlobalFlags(CLI::App& command, Options& options) {
  FlagGroup flags(command, "Every command");
  flags.AddSwitch("--json", options.json, "Print one JSON object a line");
  flags.Add("--coordinator", "HOST:PORT", options.coordinator,
            "Default: $KDYNO_COORDINATOR, else an embedded one");
  flags.Add("--data", "DIR", options.data_folder,
            "Default: $KDYNO_DATA, else ~/.local/share/kdyno");
}

CLI::App& AddSubcommand(CLI::App& group, Options& options, Command id, const char* name,
                        const char* help) {
  CLI::App& command = *group.add_subcommand(name, help)->group("Commands");
  command.preparse_callback([&options, id](size_t) { options.command = id; });
  AddGlobalFlags(command, options);
  return command;
}

void AddAccessCommands(CLI::App& access, Options& options) {
  const auto add = std::bind_front(AddSubcommand, std::ref(access), std::ref(options));
  access.require_subcommand(0, 1)->footer(kAccessFooter);
  add(Command::kListUsers, "list", "List the users and their tokens");
  CLI::App& grant = add(Command::kGrant, "grant", "Make a token, and print its secret");
  grant.add_option("USER", options.operands, "Who gets it")->option_text("...");
  grant.add_option("--role", options.access.role, "client (default), worker or admin")
      ->option_text("ROLE");
  add(Command::kRevoke, "revoke", "Make tokens useless, and end their calls")
      .add_option("ID", options.operands, "A token's id, or a user for all of its tokens")
      ->option_text("...");
  CLI::App& set = add(Command::kSetAllowance, "set", "Change users' shares or quotas");
  set.add_option("USER", options.operands, "Whose")->option_text("...");
  FlagGroup flags(set, "Allowance");
  flags.Add("--share", "X", options.access.share,
            "Of a device's time, against others' (default 1)");
  flags.Add("--max-queued", "N", options.access.max_queued, "Unfinished inputs (default 1000000)");
  flags.Add("--daily", "TIME", options.access.daily_time,
            "Device time in 24 hours; 0 for no limit");
}

void AddRecordsCommands(CLI::App& records, Options& options) {
  const auto add = std::bind_front(AddSubcommand, std::ref(records), std::ref(options));
  records.require_subcommand(0, 1)->footer(kRecordsFooter);
  CLI::App& writing = add(Command::kExportRecords, "export", "Print records as JSON Lines");
  writing.add_option("WORKLOAD", options.operands, "Only these workloads' (default: all)")
      ->option_text("...");
  writing.add_option("--target", options.measure.target, "Only this target's")
      ->option_text("TARGET");
  writing.add_option("-o,--output", options.tune.output, "Write them to a file")
      ->option_text("FILE");
  add(Command::kImportRecords, "import", "Store all of a file's records, or none")
      .add_option("FILE", options.operands, "From `records export`, or - for standard input")
      ->option_text("...");
}

void AddCommands(CLI::App& app, Options& options) {
  const auto add = [&](Command id, const char* name, const char* help) -> CLI::App& {
    CLI::App& command = *app.add_subcommand(name, help)->group("Commands");
    command.preparse_callback([&options, id](size_t) { options.command = id; })->footer("");
    return command;
  };
  const auto add_client = [&](Command id, const char* name, const char* help,
                              const char* operands = nullptr,
                              const char* operand_help = nullptr) -> CLI::App& {
    CLI::App& command = add(id, name, help);
    if (operands) command.add_option(operands, options.operands, operand_help)->option_text("...");
    AddGlobalFlags(command, options);
    return command;
  };
  const auto add_measuring = [&](Command id, const char* name, const char* help) -> CLI::App& {
    CLI::App& command =
        add_client(id, name, help, "FILE",
                   "C, C++ or CUDA source, a .o, .so, .ptx or .cubin file, TVM's .tar, or a "
                   "schedule's .json");
    AddArgumentFlags(command, options.measure);
    AddLaunchFlags(command, options.measure);
    AddScheduleFlags(command, options.measure);
    AddBuildFlags(command, options.measure);
    AddCheckFlags(command, options.measure);
    if (id != Command::kCompare) AddTimingFlags(command, options.measure);
    AddRunningFlags(command, options.measure);
    return *command.footer(absl::StrCat(kExample, kExitStatus));
  };

  CLI::App& tune = add_client(Command::kTune, "tune", "Search for an op's fastest kernel",
                              "WORKLOAD", kWorkloadsHelp);
  AddSearchFlags(tune, options);
  AddRunningFlags(tune, options.measure);
  AddResultFlags(tune, "The result", options);
  tune.footer(absl::StrCat(kTuneFooter, kExitStatus));
  AddBestFlags(*add_client(Command::kBest, "best", "Show or export the best kernel on record",
                           "WORKLOAD", kWorkloadsHelp)
                    .footer(kBestFooter),
               options);
  AddRecordsCommands(
      add_client(Command::kExportRecords, "records", "Export or import what tuning has measured"),
      options);
  add_measuring(Command::kRun, "run", "Check and time kernels")
      .add_flag("--detach", options.measure.detach, "Print the futures' ids and return");
  add_measuring(Command::kCompare, "compare", "Tell whether kernel B is faster than kernel A");
  add_measuring(Command::kBuild, "build", "Build as run does, and print the request as JSON")
      .add_option("--artifact-dir", options.measure.artifact_folder,
                  "Put each artifact at DIR/DIGEST, not in the request")
      ->option_text("DIR");
  AddEmitFlags(add_client(Command::kEmit, "emit", "Print or export an op's code, with no device",
                          "WORKLOAD", "As in matmul:m=128,n=128,k=128, or my.op:m=4"),
               options.emit);
  AddResultFlags(
      *add_client(Command::kWait, "wait", "Wait for futures or a tuning job, and print the results",
                  "ID", kIdHelp)
           .footer("Example:\n  id=$(kdyno tune bert.txt --detach)\n  kdyno wait $id --export out"),
      "A tuning job's result", options);
  add_client(Command::kCancel, "cancel", "Cancel futures, or a tuning job, which keeps its best",
             "ID", kIdHelp)
      .footer("Example:\n  kdyno cancel $(kdyno tune bert.txt --detach)");
  CLI::App& jobs = add_client(Command::kJobs, "jobs", "List batches and tuning jobs, newest first");
  jobs.footer("Example:\n  kdyno jobs --unfinished");
  jobs.add_option("--limit", options.limit, "How many (default 20)")->option_text("N");
  jobs.add_flag("--unfinished", options.unfinished, "Only those with work left");
  add_client(Command::kWorkers, "workers", "List the connected workers");
  add_client(Command::kOps, "ops", "List the ops, or describe an op or a workload")
      .allow_extras()
      ->usage("kdyno ops [OPTIONS] [NAME...]")
      ->footer("NAME is an op, a workload such as softmax:m=8,n=100, or FILE.op:FIELD=VALUE,...");
  // A spelling's own options look like flags.
  add_client(Command::kTarget, "target", "Print a target's canonical JSON")
      .allow_extras()
      ->usage("kdyno target [OPTIONS] SPELLING")
      ->footer("SPELLING is JSON, a tag from `kdyno targets`, or as in: llvm -mcpu=znver4");
  add_client(Command::kTargets, "targets", "List the kinds of target, and the tags");
  add_client(Command::kAttach, "attach",
             "Print the coordinator's address, and keep it alive until standard input closes");
  add(Command::kServe, "serve", "Run a coordinator").prefix_command()->set_help_flag();
  add(Command::kInit, "init", "Make a coordinator's certificate and first tokens")
      .prefix_command()
      ->set_help_flag();
  add(Command::kBackUp, "backup", "Copy a coordinator's data folder, while it runs")
      .prefix_command()
      ->set_help_flag();
  AddAccessCommands(add_client(Command::kListUsers, "access", "Manage users, tokens and quotas"),
                    options);
  add_client(Command::kDrain, "drain", "Give a worker no more work, and wait until it has none",
             "WORKER", kWorkerHelp)
      .footer("Example:\n  kdyno drain board-3");
  add_client(Command::kResume, "resume", "Give a drained or paused worker work again", "WORKER",
             kWorkerHelp)
      .footer("Example:\n  kdyno resume board-3");
  add(Command::kWorker, "worker", "Run a worker").prefix_command()->set_help_flag();
}

// The innermost command that was named, or else `app`.
const CLI::App& Chosen(const CLI::App& app) {
  const CLI::App* chosen = &app;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands()[0];
  return *chosen;
}

// Whether `command` only leads to others.
bool IsGroup(const CLI::App& command) { return !command.get_subcommands(nullptr).empty(); }

// What to say of the first word that nothing took.
std::string Unexpected(const CLI::App& app) {
  const std::string word = app.remaining(/*recurse=*/true).at(0);
  if (word.starts_with('-')) return absl::StrCat("unknown flag ", word);
  return absl::StrCat(IsGroup(Chosen(app)) ? "unknown command '" : "unexpected argument '", word,
                      "'");
}

absl::Status WrongCall(const CLI::App& app, std::string_view cause) {
  std::string words;
  for (const CLI::App* at = &Chosen(app); at != nullptr; at = at->get_parent()) {
    words.insert(0, at->get_name() + " ");
  }
  return absl::InvalidArgumentError(absl::StrCat(cause, ": see `", words, "--help`"));
}

}  // namespace

absl::StatusOr<std::variant<Options, Printout>> ParseFlags(std::span<const std::string> arguments) {
  Options options;
  CLI::App app("kdyno checks, times and tunes compute kernels, on this machine or on a farm.",
               "kdyno");
  app.set_version_flag("--version", absl::StrCat("kdyno ", kVersion, "\n"));
  app.require_subcommand(0, 1)->footer(absl::StrCat(kTuneExample, "\n\n", kExample, kExitStatus));
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->column_width(34);
  AddGlobalFlags(app, options);
  AddCommands(app, options);

  std::vector<std::string> reversed(arguments.rbegin(), arguments.rend());
  if (!reversed.empty() && reversed.back() == "help") {
    reversed.pop_back();
    reversed.insert(reversed.begin(), "--help");
  }
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    return Printout{app.help()};
  } catch (const CLI::CallForVersion& version) {
    return Printout{version.what()};
  } catch (const CLI::ExtrasError&) {
    return WrongCall(app, Unexpected(app));
  } catch (const CLI::ParseError& error) {
    return WrongCall(app, error.what());
  }

  const CLI::App& command = Chosen(app);
  if (IsGroup(command)) return absl::InvalidArgumentError("name a command\n\n" + app.help());
  if (command.get_prefix_command() || command.get_allow_extras())
    options.operands = command.remaining();
  if (options.command == Command::kTarget && options.operands.empty()) {
    return WrongCall(app, "SPELLING is missing");
  }
  if (options.command == Command::kExportRecords) return options;
  // An op brings a candidate of its own.
  if (options.measure.op || !options.measure.schedules.empty()) return options;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional() && options.operands.empty()) {
      return WrongCall(app, absl::StrCat(option->get_name(), " is missing"));
    }
  }
  return options;
}

}  // namespace kdyno
