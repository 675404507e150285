#ifndef KDYNO_SERVER_RPC_SERVER_H_
#define KDYNO_SERVER_RPC_SERVER_H_

#include <filesystem>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "server/rpc/attachments.h"
#include "server/rpc/certificates.h"
#include "server/rpc/gate.h"
#include "server/rpc/listen_address.h"

namespace kdyno {

class ArtifactStore;
class Queue;
class Tunings;

// Serves the API, gRPC's health service and reflection, on threads of its own.
class Server {
 public:
  struct Options {
    std::filesystem::path socket;  // Replaces what is there.
    std::optional<ListenAddress> tcp;
    std::optional<Identity> tls;  // For `tcp`.
    bool embedded = false;
  };

  // All must outlive it.
  struct Parts {
    Gate& gate;
    Queue& queue;
    Tunings& tunings;
    ArtifactStore& artifacts;
    AccessStore& access;
    Attachments& attachments;
  };

  static absl::StatusOr<std::unique_ptr<Server>> Start(const Parts& parts, const Options& options);

  // Stops the tuning jobs and the queue, and then ends every call.
  virtual ~Server() = default;

  virtual int port() const = 0;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_RPC_SERVER_H_
