#include "client/cli/flags/measure_grammar.h"

#include <string>

namespace kdyno {
namespace {

constexpr char kRunFooter[] =
    R"(Examples, for void kernel(const float* a, const float* b, float* c):
  kdyno run naive.c tiled.c -D TILE=16,32 --reference naive.c \
    --in f32:128x128 --in f32:128x128 --out f32:128x128
  kdyno run tiled.c --op matmul:m=128,n=128,k=128)";

constexpr char kCompareFooter[] = R"(Examples, of two files and of one file built twice:
  kdyno compare naive.c tiled.c --op matmul:m=128,n=128,k=128
  kdyno compare tiled.c -D TILE=16,32 --op matmul:m=128,n=128,k=128)";

constexpr char kBuildFooter[] = R"(Example, for `grpcurl -d @`:
  kdyno build tiled.c --op matmul:m=128,n=128,k=128 > request.json)";

FlagGroup ArgumentFlags(MeasureOptions& options) {
  const auto argument = [&](const char* name, const char* placeholder, const char* help) -> Flag {
    const auto take = [name, &options](const std::string& value) {
      options.arguments.push_back({name, value});
    };
    return {name, placeholder, take, help};
  };
  return {
      "Arguments, in the kernel's order",
      {
          argument("--in", "TENSOR", "An input: f32:128x128, i32:64:0..999 or x.npy"),
          argument("--out", "TENSOR", "An output; a .npy file gives its expected values"),
          argument("--inout", "TENSOR", "A tensor that is read and written"),
          argument("--scalar", "DTYPE=VALUE", "A value, as in i32=128"),
          argument("--expect", "FILE.npy", "Expected values of the --out or --inout before it"),
          {"--entry", "NAME", &options.entry, "The function to call (default: kernel, or TVM's)"},
      }};
}

FlagGroup CudaFlags(LaunchFlags& launch) {
  return {"A CUDA launch; each may use the -D names, as in 4096/TILE",
          {
              {"--grid", "X,Y,Z", &launch.grid, "Blocks"},
              {"--block", "X,Y,Z", &launch.block, "Threads in a block"},
              {"--shared", "BYTES", &launch.shared, "Dynamic shared memory for a block"},
          }};
}

FlagGroup ScheduleFlags(Options& options) {
  const auto schedule = [&](const char* name, const char* placeholder, const char* help) -> Flag {
    const auto take = [name, &options](const std::string& value) {
      options.measure.schedules.push_back({name, value, options.operands.size()});
    };
    return {name, placeholder, take, help};
  };
  return {"Schedules of the --op, as candidates",
          {
              schedule("--schedule", "FILE|default", "A saved schedule, or the op's default one"),
              schedule("--seed", "N1,N2..N3", "Schedules drawn from the search space"),
          }};
}

FlagGroup BuildFlags(MeasureOptions& options) {
  return {
      "Building",
      {
          {"-D", "NAME=V1,V2", Into(options.defines), "One candidate per combination"},
          {"-I", "DIR", Into(options.include_folders), "A folder of headers"},
          {"--cc", "PROGRAM", &options.compiler, "The compiler: a clang, a gcc or an nvcc"},
          {"--cflags", "FLAGS", Into(options.cflags), "More flags, as in -fopenmp"},
          {"--lib", "FILE", Into(options.libraries),
           "A shared library that travels with the kernel"},
          {"--build-timeout", "TIME", &options.build_timeout, "Bounds each build (default 60s)"},
      }};
}

FlagGroup CheckFlags(MeasureOptions& options) {
  const auto of_reference = [](Flag flag) {
    flag.needs = {"--reference"};
    return flag;
  };
  LaunchFlags& launch = options.reference_launch;
  return {
      "Checking",
      {
          {"--op", "WORKLOAD", &options.op,
           "An op, or FILE.op:FIELDS, to check against; it gives the arguments"},
          {"--reference",
           "FILE",
           &options.reference,
           "A trusted kernel to check against",
           {"--op"}},
          of_reference({"--reference-entry", "NAME", &options.reference_entry,
                        "Its function (default: --entry)"}),
          of_reference({"--reference-grid", "X,Y,Z", &launch.grid, "Its blocks (default: --grid)"}),
          of_reference(
              {"--reference-block", "X,Y,Z", &launch.block, "Its threads (default: --block)"}),
          of_reference({"--reference-shared", "BYTES", &launch.shared,
                        "Its shared memory (default: --shared)"}),
          {"--check-peers",
           "",
           &options.check_peers,
           "Check against the candidates' majority",
           {"--reference", "--op"}},
          {"--rtol", "X", &options.rtol, "Relative tolerance, instead of the derived one"},
          {"--atol", "X", &options.atol, "Absolute tolerance, likewise"},
      }};
}

FlagGroup TimingFlags(MeasureOptions& options) {
  return {"Fixed timing, as in TVM (default: adaptive)",
          {
              {"--number", "N", &options.number, "Calls per sample"},
              {"--repeat", "N", &options.repeat, "Samples"},
              {"--min-repeat-ms", "MS", &options.min_repeat_ms, "The least that a sample lasts"},
              {"--alloc-repeat", "N", &options.alloc_repeat, "Do it all N times, on new buffers"},
              {"--flush-cache", "", &options.flush_cache, "Flush the caches before each sample"},
          }};
}

// Adds the operands and flags that the three share.
CommandSpec Measuring(Options& options, CommandSpec command) {
  MeasureOptions& measure = options.measure;
  command.operand = {
      Operand::kRequired, "FILE",
      "C, C++ or CUDA source, a .o, .so, .ptx or .cubin file, TVM's .tar, or a schedule's .json"};
  std::vector<FlagGroup>& groups = command.groups;
  groups.insert(groups.end(), {ArgumentFlags(measure), CudaFlags(measure.launch),
                               ScheduleFlags(options), BuildFlags(measure), CheckFlags(measure)});
  if (command.id != Command::kCompare) groups.push_back(TimingFlags(measure));
  groups.push_back(RunningFlags(measure));
  command.footer += kExitStatusHelp;
  return command;
}

}  // namespace

FlagGroup RunningFlags(MeasureOptions& options) {
  return {
      "Running",
      {
          {"--target", "TARGET", &options.target,
           "Which workers may run it (default: llvm, or cuda)"},
          {"--label", "K=V", Into(options.labels), "A label that the worker must have"},
          {"--threads", "N", &options.threads, "Cores per candidate (default: num-cores, or 1)"},
          {"--cold", "", &options.cold, "Flush the caches before each timed call"},
          {"--timeout", "TIME", &options.timeout, "Bounds the load and each call (default 10s)"},
          {"--memory", "SIZE", &options.memory, "Bounds resident memory (default 2G)"},
          {"--queue-timeout", "TIME", &options.queue_timeout,
           "Bounds the wait for a matching worker (default 30s)"},
          {"--priority", "N", &options.priority, "Of your jobs, higher ones go first (default 0)"},
      }};
}

std::vector<CommandSpec> MeasureGrammar(Options& options) {
  const Flag detach = {"--detach", "", &options.measure.detach,
                       "Print the futures' ids and return"};
  const Flag artifact_dir = {"--artifact-dir", "DIR", &options.measure.artifact_folder,
                             "Put each artifact at DIR/DIGEST, not in the request"};
  return {
      Measuring(options, {"run",
                          Command::kRun,
                          "Check and time kernels",
                          {},
                          {{kOwnFlags, {detach}}},
                          kRunFooter}),
      Measuring(options, {"compare",
                          Command::kCompare,
                          "Tell whether kernel B is faster than kernel A",
                          {},
                          {},
                          kCompareFooter}),
      Measuring(options, {"build",
                          Command::kBuild,
                          "Build as run does, and print the request as JSON",
                          {},
                          {{kOwnFlags, {artifact_dir}}},
                          kBuildFooter}),
  };
}

}  // namespace kdyno
