#ifndef KDYNO_SERVER_INIT_H_
#define KDYNO_SERVER_INIT_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "server/flags.h"

namespace kdyno {

// `kdyno init`: gives a data folder a certificate for this machine and the flags' hosts, and its
// first tokens if it has none. Returns what to print.
absl::StatusOr<std::string> InitializeFarm(const std::filesystem::path& data_folder,
                                           const CoordinatorFlags& flags);

}  // namespace kdyno

#endif  // KDYNO_SERVER_INIT_H_
