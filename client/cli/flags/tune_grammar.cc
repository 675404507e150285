#include "client/cli/flags/tune_grammar.h"

#include <string>

#include "client/cli/flags/measure_grammar.h"

namespace kdyno {
namespace {

constexpr char kTuneFooter[] = R"(A file of workloads has a line for each, and # starts a comment:
  # [NAME] WORKLOAD [WEIGHT]
  qkv  matmul:m=128,n=2304,k=768  12

Examples:
  kdyno tune matmul:m=512,n=512,k=512 --time 30s --export out
  kdyno tune bert.txt --time 5m --export out --report bert.html

Ctrl-C ends the search, and still prints and exports the best so far.)";

constexpr char kBestFooter[] = R"(Examples:
  kdyno best matmul:m=512,n=512,k=512 --export out
  kdyno best matmul:m=512,n=512,k=512 --format trace > schedule.json)";

constexpr char kRecordsFooter[] = R"(Example, to take what one farm has learnt to another:
  kdyno records export --coordinator old:50051 --output records.jsonl
  kdyno records import records.jsonl --coordinator new:50051)";

constexpr char kEmitFooter[] = R"(Examples:
  kdyno emit softmax:m=8,n=100 --format asm
  kdyno emit matmul:m=128,n=128,k=128 --target 'cuda -arch=sm_80' --export out)";

constexpr char kWorkloadsHelp[] = "As in matmul:m=128,n=128,k=128 or my.op:m=4, or a file of them";
constexpr char kExportHelp[] = "Write kernel.h, with kernel.o and libkernel.so or kernel.ptx";
constexpr char kThreadsHelp[] = "Default: the target's num-cores, or 1";

FlagGroup ExportFlags(const char* heading, Options& options, const Flag& further) {
  return {
      heading,
      {
          {"--export", "DIR", &options.tune.export_folder, kExportHelp},
          {"--entry", "NAME", &options.measure.entry, "Names the function, or prefixes several"},
          further,
      }};
}

CommandSpec Tune(Options& options) {
  TuneOptions& tune = options.tune;
  const FlagGroup searching = {
      "Searching",
      {
          {"--time", "TIME", &tune.time, "For all the workloads (default: 30s for each)"},
          {"--trials", "N", &tune.trials, "Programs to measure; with --time, whichever ends first"},
          {"--seed", "N", &tune.seed, "Default: 0"},
          {"--strategy", "evolution|random", &tune.strategy, "Default: evolution"},
          {"--mutator", "NAME=WEIGHT", Into(tune.mutators),
           "Those named replace the target's own set"},
          {"--ignore-records", "", &tune.ignore_records, "Start as if nothing had been stored"},
          {"--detach", "", &options.measure.detach, "Print the job's id and return"},
          {"--dry-run", "", &tune.dry_run, "Print the job as JSON, and start nothing"},
      }};
  return {"tune",
          Command::kTune,
          "Search for an op's fastest kernel",
          {Operand::kRequired, "WORKLOAD", kWorkloadsHelp},
          {searching, RunningFlags(options.measure), ResultFlags("The result", options)},
          std::string(kTuneFooter) + kExitStatusHelp};
}

CommandSpec Best(Options& options) {
  const FlagGroup as_tuned = {
      "As it was tuned",
      {
          {"--target", "TARGET", &options.measure.target, "Default: llvm, which is any CPU"},
          {"--threads", "N", &options.measure.threads, kThreadsHelp},
          {"--cold", "", &options.measure.cold, "With caches flushed before each call"},
      }};
  const Flag format = {"--format",
                       "steps|trace|loops|llvm|asm",
                       &options.tune.format,
                       "Print it in this form",
                       {"--export"}};
  return {"best",
          Command::kBest,
          "Show or export the best kernel on record",
          {Operand::kRequired, "WORKLOAD", kWorkloadsHelp},
          {as_tuned, ExportFlags("Its code", options, format)},
          kBestFooter};
}

CommandSpec Records(Options& options) {
  const FlagGroup writing = {
      kOwnFlags,
      {
          {"--target", "TARGET", &options.measure.target, "Only this target's"},
          {"-o,--output", "FILE", &options.tune.output, "Write them to a file"},
      }};
  return {.name = "records",
          .summary = "Export or import what tuning has measured",
          .footer = kRecordsFooter,
          .commands = {
              {"export",
               Command::kExportRecords,
               "Print records as JSON Lines",
               {Operand::kOptional, "WORKLOAD", "Only these workloads' (default: all)"},
               {writing},
               kRecordsFooter},
              {"import",
               Command::kImportRecords,
               "Store all of a file's records, or none",
               {Operand::kRequired, "FILE", "From `records export`, or - for standard input"},
               {},
               kRecordsFooter},
          }};
}

CommandSpec Emit(EmitOptions& emit) {
  const FlagGroup compiling = {
      "Compiling",
      {
          {"--target", "TARGET", &emit.target, "Default: llvm, which is this machine"},
          {"--threads", "N", &emit.threads, kThreadsHelp},
          {"--schedule", "FILE", &emit.schedule, "A saved schedule (default: the op's own)"},
          {"--seed", "N", &emit.seed, "Draw a schedule from the search space"},
          {"--format", "loops|llvm|asm|steps|trace|replay", &emit.format, "Default: loops"},
          {"--export", "DIR", &emit.export_folder, kExportHelp, {"--format"}},
          {"--entry", "NAME", &emit.entry, "Names the function and files (default: kernel)"},
          {"--build-timeout", "TIME", &emit.build_timeout, "Bounds the build (default 60s)"},
      }};
  return {"emit",
          Command::kEmit,
          "Print or export an op's code, with no device",
          {Operand::kRequired, "WORKLOAD", "As in matmul:m=128,n=128,k=128, or my.op:m=4"},
          {compiling},
          kEmitFooter};
}

}  // namespace

FlagGroup ResultFlags(const char* heading, Options& options) {
  return ExportFlags(heading, options,
                     {"--report", "FILE.html", &options.tune.report,
                      "Write a page with the plot and the schedule"});
}

std::vector<CommandSpec> TuneGrammar(Options& options) {
  return {Tune(options), Best(options), Records(options), Emit(options.emit)};
}

}  // namespace kdyno
