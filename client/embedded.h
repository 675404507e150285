#ifndef KDYNO_CLIENT_EMBEDDED_H_
#define KDYNO_CLIENT_EMBEDDED_H_

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/channel.h"

namespace kdyno {

// "unix:PATH", where the coordinator of `data_folder` listens.
absl::StatusOr<std::string> EmbeddedAddress(const std::filesystem::path& data_folder);

// What runs an embedded coordinator there.
absl::StatusOr<std::vector<std::string>> EmbeddedCommand(const std::filesystem::path& data_folder);

// Attaches to the coordinator of `data_folder`, first starting an embedded one if there is none.
// That one outlives this process for as long as it has other clients or unfinished futures.
absl::StatusOr<std::unique_ptr<Channel>> JoinEmbedded(const std::filesystem::path& data_folder,
                                                      const std::stop_token& stop);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_EMBEDDED_H_
