#ifndef KDYNO_CLIENT_DOCTOR_PRIVATE_FARM_H_
#define KDYNO_CLIENT_DOCTOR_PRIVATE_FARM_H_

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/artifacts.h"
#include "client/channel.h"
#include "core/base/child_process.h"
#include "core/base/file.h"
#include "core/runner/runner.h"

namespace kdyno {

// An embedded coordinator and its workers in a temporary folder, all of which go with it. Every
// call ends within a time, with DeadlineExceeded if need be. For one thread.
class PrivateFarm {
 public:
  static absl::StatusOr<PrivateFarm> Start(const std::stop_token& stop);

  // Starts this machine's workers for a kind of target. If there are none, the error has the
  // worker's own words on why.
  absl::StatusOr<std::vector<v1::WorkerInfo>> WorkersFor(const std::string& kind) const;

  absl::StatusOr<RunnerResult> Run(const RunnerInput& input, const Artifacts& artifacts) const;

 private:
  PrivateFarm(TempFolder folder, std::stop_token stop);

  std::stop_token stop_;
  TempFolder folder_;
  std::unique_ptr<ChildProcess> coordinator_;
  std::unique_ptr<Channel> channel_;
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_DOCTOR_PRIVATE_FARM_H_
