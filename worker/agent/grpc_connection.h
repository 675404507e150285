#ifndef KDYNO_WORKER_AGENT_GRPC_CONNECTION_H_
#define KDYNO_WORKER_AGENT_GRPC_CONNECTION_H_

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/credentials.h"
#include "worker/agent/connection.h"

namespace kdyno {

// A function that dials `address`, which is HOST:PORT or unix:PATH. gRPC starts no thread before
// its first call.
absl::StatusOr<std::function<std::unique_ptr<Connection>()>> GrpcDialer(
    const std::string& address, const Credentials& credentials = {});

}  // namespace kdyno

#endif  // KDYNO_WORKER_AGENT_GRPC_CONNECTION_H_
