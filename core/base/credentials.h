// What a client or a worker shows a coordinator, and what it trusts.
#ifndef KDYNO_CORE_BASE_CREDENTIALS_H_
#define KDYNO_CORE_BASE_CREDENTIALS_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/address.h"

namespace kdyno {

struct Credentials {
  // From $KDYNO_TOKEN or else $KDYNO_TOKEN_FILE, and $KDYNO_CA. No error quotes the token.
  static absl::StatusOr<Credentials> FromEnvironment();

  // With no word on it, a token is not sent in the clear beyond this machine.
  bool UseTls(const Endpoint& endpoint) const;

  std::string token = {};
  std::string authorities = {};  // As PEM. If empty, the system's.
  bool never_tls = false;
};

// What to change, if gRPC's words on a failed connection tell of a disagreement over TLS.
std::string_view TlsAdvice(std::string_view failure);

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_CREDENTIALS_H_
