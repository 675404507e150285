#ifndef KDYNO_SERVER_SERVE_H_
#define KDYNO_SERVER_SERVE_H_

#include <filesystem>

#include "absl/status/status.h"
#include "server/flags.h"

namespace kdyno {

// `kdyno serve`: puts the coordinator's parts together, and runs them until SIGINT or SIGTERM, or
// until an embedded one is idle. Call it before any other thread starts.
absl::Status Serve(const CoordinatorFlags& flags, const std::filesystem::path& data);

}  // namespace kdyno

#endif  // KDYNO_SERVER_SERVE_H_
