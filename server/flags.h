#ifndef KDYNO_SERVER_FLAGS_H_
#define KDYNO_SERVER_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/logging.h"
#include "server/rpc/listen_address.h"

namespace kdyno {

// Those of `kdyno serve`, `kdyno init` and `kdyno backup`.
struct CoordinatorFlags {
  enum class Action : uint8_t { kServe, kInit, kBackUp };

  Action action = Action::kServe;
  std::string help;  // If set, it is all that was asked for.
  std::string data;
  bool json = false;
  LogFormat log_format = LogFormat::kText;

  ListenAddress listen;
  std::optional<ListenAddress> web;
  std::string tls;
  std::string tokens;
  bool allow_insecure = false;
  double keep_days = 30;
  int64_t keep_bytes = 0;
  int64_t max_artifact_bytes = 0;
  double max_rate = 500;
  double queue_timeout_s = 0;
  bool embedded = false;

  std::vector<std::string> hosts;
  std::string destination;
};

// As a user would type it, such as "kdyno serve".
std::string CommandOf(const std::vector<std::string>& arguments);

// `arguments` lacks the program's name.
absl::StatusOr<CoordinatorFlags> ParseCoordinatorFlags(std::vector<std::string> arguments);

}  // namespace kdyno

#endif  // KDYNO_SERVER_FLAGS_H_
