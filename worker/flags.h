// The command line of kdyno-worker.
#ifndef KDYNO_WORKER_FLAGS_H_
#define KDYNO_WORKER_FLAGS_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/logging.h"

namespace kdyno {

enum class DeviceKind : uint8_t { kCpu, kCuda, kHexagonSimulator };

struct WorkerFlags {
  std::string help;         // If set, print it and do nothing else.
  std::string coordinator;  // Empty for that of the data folder.
  std::string data;
  std::string name;
  bool is_named = false;  // Otherwise the name is the machine's.
  std::map<std::string, std::string> labels;
  DeviceKind device = DeviceKind::kCpu;
  std::optional<int> gpu;  // If unset, all of them.
  std::vector<int> cpus;
  int cores = 0;  // If not 0, how many it was allocated.
  std::filesystem::path status_file;
  std::vector<std::filesystem::path> readable_paths;  // Canonical.
  int64_t cache_bytes = 0;
  bool allow_unconfined = false;
  bool embedded = false;
  bool json = false;
  LogFormat log_format = LogFormat::kText;
};

// `arguments` leaves out the program's name.
absl::StatusOr<WorkerFlags> ParseWorkerFlags(std::vector<std::string> arguments);

}  // namespace kdyno

#endif  // KDYNO_WORKER_FLAGS_H_
