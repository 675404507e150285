#include "server/token_files.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/input_file.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

constexpr size_t kShortestSecret = 16;
constexpr size_t kLongestSecret = 1024;
constexpr FileLimit kFileLimit = {1 << 16, "a token"};

struct TokenFile {
  const char* name;
  const char* user;  // As `kdyno init` names them.
  v1::TokenRole role;
};

constexpr TokenFile kTokenFiles[] = {{"admin", "admin", v1::TOKEN_ROLE_ADMIN},
                                     {"worker", "workers", v1::TOKEN_ROLE_WORKER},
                                     {"monitor", "monitor", v1::TOKEN_ROLE_MONITOR}};

absl::Status CheckSecret(std::string_view secret) {
  if (secret.size() >= kShortestSecret && secret.size() <= kLongestSecret &&
      std::ranges::all_of(secret, absl::ascii_isgraph)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("a secret is one word of ", kShortestSecret,
                                                 " to ", kLongestSecret,
                                                 " ASCII characters, and this has ", secret.size(),
                                                 " bytes: make one with `openssl rand -hex 32`"));
}

}  // namespace

absl::StatusOr<std::vector<FileToken>> ReadTokenFiles(const std::filesystem::path& folder) {
  std::vector<FileToken> tokens;
  for (const TokenFile& file : kTokenFiles) {
    const std::filesystem::path path = folder / file.name;
    // Any other error shows when the file is read.
    if (std::error_code error; !std::filesystem::exists(path, error) && !error) continue;
    KDYNO_ASSIGN_OR_RETURN(std::string secret, ReadTextFile(path, kFileLimit));
    absl::StripAsciiWhitespace(&secret);
    KDYNO_RETURN_IF_ERROR(WithContext(CheckSecret(secret), path.native()));
    if (std::ranges::count(tokens, secret, &FileToken::secret) > 0) {
      return absl::InvalidArgumentError(
          absl::StrCat(path.native(), ": its secret is also another role's: make a new one"));
    }
    tokens.push_back({path, file.user, file.role, secret});
  }
  if (!tokens.empty()) return tokens;
  return absl::NotFoundError(absl::StrCat(
      folder.native(),
      " has no file named admin, worker or monitor: put a secret in each that you need"));
}

absl::Status AcceptTokens(std::span<const FileToken> tokens, AccessStore& access) {
  for (const FileToken& token : tokens) {
    KDYNO_RETURN_IF_ERROR(
        WithContext(access.Accept(token.secret, token.user, token.role), token.path.native()));
  }
  return absl::OkStatus();
}

}  // namespace kdyno
