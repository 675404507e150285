#include "worker/flags.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <system_error>
#include <utility>

#include "CLI/CLI.hpp"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/cpus.h"
#include "core/base/log_format_flag.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

constexpr char kFooter[] = R"(Example, for the cores and for a GPU:
  kdyno worker --coordinator farm.example.org:50051 --label rack=a
  kdyno worker --coordinator farm.example.org:50051 --device cuda:0

KDYNO_TOKEN or KDYNO_TOKEN_FILE gives its token, and KDYNO_CA the farm's ca.crt.
SIGTERM gives its work back at once. After SIGUSR1 it finishes what runs, and exits.)";

std::string HostName() {
  char name[HOST_NAME_MAX + 1] = {};
  return gethostname(name, HOST_NAME_MAX) == 0 && name[0] != '\0' ? name : "worker";
}

absl::StatusOr<std::map<std::string, std::string>> ParseLabels(
    const std::vector<std::string>& texts) {
  std::map<std::string, std::string> labels;
  for (const std::string& text : texts) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos || ToValidUtf8(text) != text) {
      return absl::InvalidArgumentError(
          absl::StrCat("--label: '", text, "' is not a label: write KEY=VALUE, like rack=a"));
    }
    const std::string key = text.substr(0, equals);
    if (!labels.emplace(key, text.substr(equals + 1)).second) {
      return absl::InvalidArgumentError(
          absl::StrCat("--label: '", key, "' is given twice: a label has one value"));
    }
  }
  return labels;
}

absl::Status ParseDevice(std::string_view name, WorkerFlags& flags) {
  if (name == "cpu") return absl::OkStatus();
  flags.device = DeviceKind::kHexagonSimulator;
  // An embedded coordinator asks by the kind of target.
  if (name == "hexagon-sim" || (flags.embedded && name == "hexagon")) return absl::OkStatus();
  flags.device = DeviceKind::kCuda;
  if (name == "cuda") return absl::OkStatus();
  if (name.starts_with("cuda:") && absl::SimpleAtoi(name.substr(5), &flags.gpu.emplace()) &&
      flags.gpu >= 0)
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("--device: this release has no device '", name,
                   "': use cpu, hexagon-sim, cuda:N for one GPU, or cuda for all"));
}

absl::Status ResolvePaths(std::vector<std::filesystem::path>& paths) {
  for (std::filesystem::path& path : paths) {
    std::error_code error;
    std::filesystem::path canonical = std::filesystem::canonical(path, error);
    if (error) {
      return absl::InvalidArgumentError(absl::StrCat("--allow-read: ", path.native(), ": ",
                                                     error.message(), ": give a path that exists"));
    }
    path = std::move(canonical);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<WorkerFlags> ParseWorkerFlags(std::vector<std::string> arguments) {
  WorkerFlags flags;
  std::string device = "cpu";
  std::string cpus;
  std::string cache_size = "2G";
  std::vector<std::string> labels;

  CLI::App app("Measures a coordinator's kernels on this machine, until interrupted.",
               "kdyno worker");
  app.footer(kFooter);
  app.get_formatter()->enable_footer_formatting(false);
  app.add_option("--coordinator", flags.coordinator, "Default: the one that uses the data folder")
      ->type_name("HOST:PORT")
      ->envname("KDYNO_COORDINATOR");
  app.add_option("--data", flags.data, "Default: $KDYNO_DATA, else kdyno in the XDG data folder")
      ->type_name("DIR");
  app.add_option("--device", device,
                 "What to measure on: cpu, hexagon-sim, cuda:N for one GPU, or cuda for all")
      ->type_name("NAME")
      ->default_str(device);
  const CLI::Option* cpus_option =
      app.add_option("--cpus", cpus, "The CPUs to time on, like 0-3,8. Default: one per core")
          ->type_name("LIST");
  app.add_option("--cores", flags.cores,
                 "Time on at most so many whole cores, and keep none spare, as in a cluster's job")
      ->option_text("N")
      ->check(CLI::Range(1, CPU_SETSIZE))
      ->excludes("--cpus");
  app.add_option("--label", labels, "A label that inputs can ask for; repeat it for more")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  app.add_option("--name", flags.name, "Default: this machine's name")->type_name("NAME");
  app.add_option("--allow-read", flags.readable_paths, "Let kernels read it; repeat it for more")
      ->type_name("PATH")
      ->allow_extra_args(false);
  app.add_flag("--allow-unconfined", flags.allow_unconfined,
               "Start even if this machine lacks Landlock or seccomp");
  app.add_option("--cache-size", cache_size, "Disk space for artifacts")
      ->type_name("BYTES")
      ->default_str(cache_size);
  app.add_option("--status-file", flags.status_file,
                 "Keep rewriting it with connecting, ready, paused or draining, for probes")
      ->type_name("FILE");
  app.add_flag("--json", flags.json, "Also print each event as JSON, on standard output");
  AddLogFormatFlag(app, flags.log_format);
  app.add_flag("--embedded", flags.embedded)->group("");

  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return WorkerFlags{.help = app.help()};
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(absl::StrCat(error.what(), "; see `kdyno worker --help`"));
  }

  KDYNO_RETURN_IF_ERROR(ParseDevice(device, flags));
  if (flags.device == DeviceKind::kCuda && (cpus_option->count() > 0 || flags.cores > 0)) {
    return absl::InvalidArgumentError(
        absl::StrCat(flags.cores > 0 ? "--cores" : "--cpus",
                     " is for --device cpu or hexagon-sim: confine a GPU worker with taskset"));
  }
  if (cpus_option->count() > 0) {
    KDYNO_ASSIGN_OR_RETURN(flags.cpus, ParseCpus(cpus));
  }
  const absl::StatusOr<int64_t> cache_bytes = ParseBytes(cache_size);
  if (!cache_bytes.ok()) return WithContext(cache_bytes.status(), "--cache-size");
  flags.cache_bytes = *cache_bytes;
  KDYNO_ASSIGN_OR_RETURN(flags.labels, ParseLabels(labels));
  KDYNO_RETURN_IF_ERROR(ResolvePaths(flags.readable_paths));
  flags.is_named = !flags.name.empty();
  flags.name = ToValidUtf8(flags.name.empty() ? HostName() : flags.name);
  flags.allow_unconfined |= flags.embedded;
  return flags;
}

}  // namespace kdyno
