// `serve --tokens`. No error quotes a secret.
#ifndef KDYNO_SERVER_TOKEN_FILES_H_
#define KDYNO_SERVER_TOKEN_FILES_H_

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/store/access_store.h"

namespace kdyno {

struct FileToken {
  std::filesystem::path path;
  std::string user;
  v1::TokenRole role;
  std::string secret;
};

// Those in the folder's files `admin`, `worker` and `monitor`, of which there must be at least one.
absl::StatusOr<std::vector<FileToken>> ReadTokenFiles(const std::filesystem::path& folder);

// From then on the data folder always asks for a token, so call it once the start is certain.
absl::Status AcceptTokens(std::span<const FileToken> tokens, AccessStore& access);

}  // namespace kdyno

#endif  // KDYNO_SERVER_TOKEN_FILES_H_
