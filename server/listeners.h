#ifndef KDYNO_SERVER_LISTENERS_H_
#define KDYNO_SERVER_LISTENERS_H_

#include <filesystem>
#include <optional>

#include "absl/status/statusor.h"
#include "server/flags.h"
#include "server/rpc/certificates.h"
#include "server/rpc/listen_address.h"

namespace kdyno {

// What `serve` needs in order to open its TCP ports.
struct Listeners {
  std::optional<Identity> tls;  // For both.
  Reach web_reach = Reach::kLoopback;
};

// Tries --listen and --web, and refuses one that reaches beyond loopback without TLS and tokens.
absl::StatusOr<Listeners> PrepareListeners(const CoordinatorFlags& flags,
                                           const std::filesystem::path& data_folder,
                                           bool has_tokens);

}  // namespace kdyno

#endif  // KDYNO_SERVER_LISTENERS_H_
