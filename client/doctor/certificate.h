#ifndef KDYNO_CLIENT_DOCTOR_CERTIFICATE_H_
#define KDYNO_CLIENT_DOCTOR_CERTIFICATE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"

namespace kdyno {

// What a certificate says of itself. Nothing here is verified.
struct Certificate {
  // The first in `pem`, if it has one.
  static std::optional<Certificate> Parse(std::string_view pem);

  std::string issuer;
  std::vector<std::string> hosts;  // Names and addresses.
  absl::Time start;
  absl::Time end;
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_DOCTOR_CERTIFICATE_H_
