// The coordinator's TLS folder: tls.crt and tls.key, and for one that kdyno made, ca.crt and
// ca.key.
#ifndef KDYNO_SERVER_RPC_CERTIFICATES_H_
#define KDYNO_SERVER_RPC_CERTIFICATES_H_

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace kdyno {

// As PEM.
struct Identity {
  std::string certificates;
  std::string key;
};

// Refuses a key that is not the certificate's, and a certificate that has expired.
absl::StatusOr<Identity> ReadIdentity(const std::filesystem::path& folder);

// The names and addresses that the folder's certificate is for, even if it has expired.
std::vector<std::string> CertifiedHosts(const std::filesystem::path& folder);

// Makes a certificate for these names and addresses, for ten years. It makes the authority only if
// the folder has none, so that clients keep trusting the ca.crt that they have.
absl::Status IssueCertificate(const std::filesystem::path& folder,
                              std::span<const std::string> hosts);

}  // namespace kdyno

#endif  // KDYNO_SERVER_RPC_CERTIFICATES_H_
