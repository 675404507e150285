// kdyno-worker: joins devices to a coordinator.
#include <unistd.h>

#include <algorithm>
#include <future>
#include <iterator>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/cpus.h"
#include "core/base/data_folder.h"
#include "core/base/file.h"
#include "core/base/json_line.h"
#include "core/base/logging.h"
#include "core/base/openssl_lifetime.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/target/arm_cores.h"
#include "worker/agent/agent.h"
#include "worker/agent/grpc_connection.h"
#include "worker/agent/signals.h"
#include "worker/agent/status_file.h"
#include "worker/agent/worker_folder.h"
#include "worker/cpu/cpu_device.h"
#include "worker/cuda/cuda_device.h"
#include "worker/cuda/gpu.h"
#include "worker/flags.h"
#include "worker/hexagon/hexagon_device.h"

namespace kdyno {
namespace {

constexpr char kProgram[] = "kdyno worker";

void Report(const WorkerFlags& flags, AgentEvent event, const std::string& detail) {
  // An embedded worker comes and goes with its coordinator, which is no news.
  if (flags.embedded && event != AgentEvent::kGroupFailed) return;
  const auto tell = [&](LogLevel level, const char* name, const std::string& message) {
    Log({level, name, message, {{"coordinator", flags.coordinator}}});
    if (!flags.json) return;
    const char* const key = event == AgentEvent::kConnected ? "name" : "message";
    WriteAll(STDOUT_FILENO,
             JsonLine({{"event", name}, {"coordinator", flags.coordinator}, {key, detail}}))
        .IgnoreError();
  };
  switch (event) {
    case AgentEvent::kConnected:
      return tell(LogLevel::kInfo, "connected",
                  absl::StrCat("connected to ", flags.coordinator, " as ", detail));
    case AgentEvent::kDisconnected:
      return tell(
          LogLevel::kWarning, "disconnected",
          absl::StrCat("not connected to ", flags.coordinator, ", and will keep trying: ", detail));
    case AgentEvent::kGroupFailed:
      return tell(LogLevel::kWarning, "group_failed", "gave a group back: " + detail);
    case AgentEvent::kPaused:
      return tell(LogLevel::kWarning, "paused", "paused: " + detail);
    case AgentEvent::kResumed:
      return tell(LogLevel::kInfo, "resumed", "resumed");
    case AgentEvent::kDraining:
      return tell(LogLevel::kInfo, "draining", "will finish what it runs, and exit");
  }
}

// So many of the cores that this process may use, each by one of its hyper-threads. Of big and
// little ones, it takes the big.
std::vector<int> TakeCores(int count) {
  std::vector<int> cores = FastestAlike(ReadArmCores(), OnePerCore(AllowedCpus()));
  if (std::ssize(cores) <= count) return cores;
  // Every such worker of this machine would otherwise choose the same ones.
  std::vector<int> chosen;
  std::ranges::sample(cores, std::back_inserter(chosen), count, absl::BitGen());
  Log({LogLevel::kWarning, "cores_shared",
       absl::StrCat("it has ", count, " of ", cores.size(),
                    " cores but is not bound to them, so "
                    "other programs may disturb its times on CPUs ",
                    absl::StrJoin(chosen, ","))});
  return chosen;
}

// A device, which the coordinator sees as a worker of its own.
struct Station {
  std::string name;
  WorkerFolder folder;
  std::unique_ptr<Device> device;
  std::shared_ptr<Health> health;
};

absl::StatusOr<std::unique_ptr<Device>> CreateDevice(const WorkerFlags& flags, const Gpu* gpu,
                                                     const DeviceOptions& options) {
  if (gpu != nullptr) return CreateCudaDevice(*gpu, options);
  return flags.device == DeviceKind::kCpu ? CreateCpuDevice(options, flags.cpus)
                                          : CreateHexagonDevice(options, flags.cpus);
}

// A machine's devices must not share a name.
std::string NameOf(const WorkerFlags& flags, const Gpu* gpu) {
  if (gpu != nullptr && !(flags.gpu && flags.is_named)) {
    return absl::StrCat(flags.name, "-cuda", gpu->ordinal);
  }
  const bool simulates = flags.device == DeviceKind::kHexagonSimulator;
  return simulates && !flags.is_named ? flags.name + "-hexagon-sim" : flags.name;
}

// On this machine's cores, unless there is a `gpu`.
absl::StatusOr<Station> OpenStation(const WorkerFlags& flags, const std::filesystem::path& data,
                                    const Gpu* gpu) {
  KDYNO_ASSIGN_OR_RETURN(WorkerFolder folder, WorkerFolder::Create(data));
  KDYNO_ASSIGN_OR_RETURN(const std::filesystem::path zygote, SiblingProgram("kdyno-zygote"));
  const DeviceOptions options = {
      .zygote_program = zygote,
      .artifact_folder = folder.artifacts(),
      .scratch_folder = folder.scratch(),
      .readable_paths = flags.readable_paths,
      .allow_unconfined = flags.allow_unconfined,
      .health = std::make_shared<Health>(Health::Options{.pauses = !flags.embedded})};
  KDYNO_ASSIGN_OR_RETURN(std::unique_ptr<Device> device, CreateDevice(flags, gpu, options));
  return Station{NameOf(flags, gpu), std::move(folder), std::move(device), options.health};
}

// Of several GPUs, it takes those that it can.
absl::StatusOr<std::vector<Station>> OpenStations(const WorkerFlags& flags,
                                                  const std::filesystem::path& data) {
  std::vector<Station> stations;
  if (flags.device != DeviceKind::kCuda) {
    KDYNO_ASSIGN_OR_RETURN(Station station, OpenStation(flags, data, nullptr));
    stations.push_back(std::move(station));
    return stations;
  }
  KDYNO_ASSIGN_OR_RETURN(const std::vector<Gpu> gpus, FindGpus(flags.gpu));
  std::vector<std::future<absl::StatusOr<Station>>> openings;
  openings.reserve(gpus.size());
  for (const Gpu& gpu : gpus)
    openings.push_back(std::async(std::launch::async, OpenStation, flags, data, &gpu));
  for (size_t i = 0; i < gpus.size(); ++i) {
    absl::StatusOr<Station> station = openings[i].get();
    absl::Status status = WithContext(station.status(), absl::StrCat("cuda:", gpus[i].ordinal));
    if (status.ok()) {
      stations.push_back(*std::move(station));
    } else if (stations.empty() && i + 1 == gpus.size()) {
      return status;
    } else {
      Log({LogLevel::kWarning, "device_skipped", std::string(status.message())});
    }
  }
  return stations;
}

absl::Status Main(std::vector<std::string> arguments) {
  KDYNO_ASSIGN_OR_RETURN(WorkerFlags flags, ParseWorkerFlags(std::move(arguments)));
  if (!flags.help.empty()) return WriteAll(STDOUT_FILENO, flags.help);
  StartLogging({kProgram, flags.log_format, LogLevel::kInfo});
  const SignalTokens signals = CatchSignals();
  StatusFile status(flags.status_file);
  KDYNO_RETURN_IF_ERROR(WithContext(status.Reset(), "--status-file"));
  if (flags.cores > 0) flags.cpus = TakeCores(flags.cores);

  KDYNO_ASSIGN_OR_RETURN(const std::filesystem::path data, OpenDataFolder(flags.data));
  if (flags.coordinator.empty()) {
    KDYNO_ASSIGN_OR_RETURN(const std::filesystem::path socket, CoordinatorSocket(data));
    flags.coordinator = "unix:" + socket.native();
  }
  AgentOptions options = {
      .labels = flags.labels,
      .report = [&](AgentEvent event, const std::string& detail) { Report(flags, event, detail); },
      .drain = signals.drain,
  };
  KDYNO_ASSIGN_OR_RETURN(const Credentials credentials, flags.coordinator.starts_with("unix:")
                                                            ? Credentials()
                                                            : Credentials::FromEnvironment());
  KDYNO_ASSIGN_OR_RETURN(options.dial, GrpcDialer(flags.coordinator, credentials));

  KDYNO_ASSIGN_OR_RETURN(const std::vector<Station> stations, OpenStations(flags, data));
  std::vector<std::jthread> agents;
  agents.reserve(stations.size());
  for (const Station& station : stations) {
    options.name = station.name;
    options.health = station.health;
    options.pulse = status.AddAgent();
    agents.emplace_back([&, options] {
      ArtifactCache cache(station.folder.artifacts(), flags.cache_bytes / std::ssize(stations));
      RunAgent(options, *station.device, cache, signals.stop);
    });
  }
  agents.clear();
  return absl::OkStatus();
}

}  // namespace
}  // namespace kdyno

int main(int argc, char** argv) {
  kdyno::KeepOpenSslThroughExit();
  const absl::Status status = kdyno::Main({argv + 1, argv + argc});
  if (status.ok()) return 0;
  kdyno::LogFailure(kdyno::kProgram, status.message());
  return 2;
}
