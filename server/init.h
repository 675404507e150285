#ifndef KDYNO_SERVER_INIT_H_
#define KDYNO_SERVER_INIT_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace kdyno {

// `kdyno init`: gives a data folder a certificate for this machine and `hosts`, and its first
// tokens if it has none. Returns what to print.
absl::StatusOr<std::string> InitializeFarm(const std::filesystem::path& data_folder,
                                           std::vector<std::string> hosts, bool json);

}  // namespace kdyno

#endif  // KDYNO_SERVER_INIT_H_
