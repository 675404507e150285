// What the command line and the files that it names may hold.
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "client/cli/inputs/launch.h"
#include "client/cli/inputs/npy.h"
#include "client/cli/inputs/schedules.h"
#include "client/cli/inputs/settings.h"
#include "client/cli/inputs/sweep.h"
#include "client/cli/inputs/task_list.h"
#include "client/cli/inputs/tune_spec.h"
#include "core/base/api_limits.h"
#include "core/base/file.h"
#include "tests/fuzz/fuzz_target.h"

namespace kdyno::fuzz {
namespace {

const Registrar kNpy("npy", [](std::string_view input) {
  const auto array = ParseNpy(input);
  if (!array.ok()) return false;
  size_t bytes = InfoOf(array->dtype).size;
  for (const int64_t extent : array->shape) bytes *= extent;
  Require(array->elements.size() == bytes);
  return true;
});

// A flag and its value on each line, as in "--in f32:4".
const Registrar kTensorSpec("tensor_spec", [](std::string_view input) {
  if (!ConfineFiles(input)) return false;
  MeasureOptions options;
  for (const std::string& line : LinesOf(input)) {
    const std::pair<std::string, std::string> flag = absl::StrSplit(line, absl::MaxSplits(' ', 1));
    options.arguments.push_back({flag.first, flag.second});
  }
  Artifacts artifacts;
  return CommonInput(options, artifacts).ok();
});

// A line each for --grid, --block and --shared, and then for each definition.
const Registrar kLaunch("launch", [](std::string_view input) {
  static const Target kGpu = Target::Parse("cuda -arch=sm_80").value();
  const std::vector<std::string> lines = LinesOf(input);
  return lines.size() >= 3 &&
         LaunchOf({lines[0], lines[1], lines[2]}, std::span(lines).subspan(3), kGpu).ok();
});

// The value of a -D on each line.
const Registrar kSweep("sweep", [](std::string_view input) {
  const std::vector<std::string> files = {"a.c", "b.so"};
  const std::vector<std::string> defines = LinesOf(input);
  const auto sweep = ExpandSweep(files, defines);
  if (!sweep.ok()) return false;
  Require(sweep->candidates.size() <= kMaxFuturesPerCall);
  Require(sweep->first_defines.size() == defines.size());
  Require(sweep->candidates.front().job.defines == sweep->first_defines);
  return true;
});

const Registrar kSeedList("seed_list", [](std::string_view input) {
  Options options;
  options.measure.schedules = {{"--seed", std::string(input)}};
  v1::Workload workload;
  workload.set_spelling("softmax:m=1,n=1");
  const auto operands = SortOperands(options, workload);
  if (!operands.ok()) return false;
  Require(!operands->schedules.empty() && operands->schedules.size() <= kMaxFuturesPerCall);
  return true;
});

// A line each for --time, --memory, --label, --mutator and --cflags.
const Registrar kSettings("settings", [](std::string_view input) {
  const std::vector<std::string> lines = LinesOf(input);
  if (lines.size() != 5) return false;
  Options options;
  options.tune.time = lines[0];
  options.measure.memory = lines[1];
  options.measure.labels = {lines[2]};
  options.tune.mutators = {lines[3]};
  options.measure.cflags = {lines[4]};
  const auto spec = SpecOf(options);
  if (!spec.ok()) return false;
  Require(spec->time_s() > 0 && spec->limits().memory_bytes() > 0 &&
          spec->mutators(0).weight() > 0);
  return BuildOptionsOf(options.measure).ok();
});

const Registrar kTaskList("task_list", [](std::string_view input) {
  if (!ConfineFiles(input)) return false;
  const std::string path = "list.txt";
  Require(WriteFile(path, input).ok());
  const auto tasks = ReadTasks({&path, 1});
  if (!tasks.ok()) return false;
  const size_t merged = MergeTasks(*tasks, [](std::string_view) {}).size();
  Require(merged >= 1 && merged <= tasks->size());
  return true;
});

}  // namespace
}  // namespace kdyno::fuzz
