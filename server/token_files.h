#ifndef KDYNO_SERVER_TOKEN_FILES_H_
#define KDYNO_SERVER_TOKEN_FILES_H_

#include <filesystem>

#include "absl/status/status.h"
#include "server/store/access_store.h"

namespace kdyno {

// `serve --tokens`: has `access` accept the secrets in the folder's files `admin`, `worker` and
// `monitor`, of which there must be at least one. No error quotes a secret.
absl::Status AcceptTokenFiles(const std::filesystem::path& folder, AccessStore& access);

}  // namespace kdyno

#endif  // KDYNO_SERVER_TOKEN_FILES_H_
