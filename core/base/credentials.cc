#include "core/base/credentials.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/file.h"
#include "core/base/input_file.h"

namespace kdyno {
namespace {

std::string Variable(const char* name) {
  return std::string(absl::NullSafeStringView(std::getenv(name)));
}

}  // namespace

absl::StatusOr<Credentials> Credentials::FromEnvironment() {
  Credentials credentials = {.token = Variable("KDYNO_TOKEN")};
  if (const std::string file = Variable("KDYNO_TOKEN_FILE");
      credentials.token.empty() && !file.empty()) {
    const absl::StatusOr<std::string> text = ReadFile(file);
    if (!text.ok())
      return absl::InvalidArgumentError("KDYNO_TOKEN_FILE names no file that can be read");
    credentials.token = absl::StripPrefix(*text, kByteOrderMark);
  }
  absl::StripAsciiWhitespace(&credentials.token);
  if (!std::ranges::all_of(credentials.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        "the token is not one word: give just the secret, which starts with kdyno_");
  }

  const std::string ca = Variable("KDYNO_CA");
  credentials.never_tls = absl::EqualsIgnoreCase(ca, "none");
  if (ca.empty() || credentials.never_tls) return credentials;
  const std::string text = ReadFile(ca).value_or("");
  const size_t start = text.find("-----BEGIN CERTIFICATE-----");
  if (start == std::string::npos) {
    return absl::InvalidArgumentError(absl::StrCat("KDYNO_CA: cannot read a certificate from ", ca,
                                                   ": name the coordinator's ca.crt"));
  }
  credentials.authorities = text.substr(start);
  return credentials;
}

bool Credentials::UseTls(const Endpoint& endpoint) const {
  if (never_tls || endpoint.uri.starts_with("unix:")) return false;
  return !authorities.empty() || (!token.empty() && !endpoint.local);
}

std::string_view TlsAdvice(std::string_view failure) {
  const auto says = [&](std::string_view words) {
    return absl::StrContainsIgnoreCase(failure, words);
  };
  if (says("peer certificate") || says("hostname verification")) {
    return "its certificate is for other names: use one of those, or add this one with `kdyno init "
           "--host`";
  }
  if (says("CERTIFICATE_VERIFY_FAILED") || says("certificate verify failed")) {
    return "its certificate is not trusted: set KDYNO_CA to its ca.crt";
  }
  if (says("WRONG_VERSION_NUMBER") || says("wrong version number") || says("SSL_ERROR_SSL")) {
    return "it does not use TLS: set KDYNO_CA=none if the network can be trusted";
  }
  if (says("Socket closed") || says("Connection reset")) {
    return "it closed the connection; if it uses TLS, set KDYNO_CA to its ca.crt";
  }
  return {};
}

}  // namespace kdyno
