#include "core/base/address.h"

#include <cstdint>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace kdyno {

absl::StatusOr<Endpoint> ParseEndpoint(std::string_view address) {
  if (address.starts_with("unix:") && address != "unix:") {
    return Endpoint{.uri = std::string(address), .local = true};
  }
  const size_t colon = address.rfind(':');
  const std::string_view host = address.substr(0, colon);
  int port = 0;
  if (colon == std::string_view::npos || host.empty() ||
      host.find_first_of("/ ") != std::string_view::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 1 || port > UINT16_MAX) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", address, "' is not a coordinator's address: write HOST:PORT, like 127.0.0.1:50051"));
  }
  const bool is_numeric = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return Endpoint{.uri = absl::StrCat("dns:///", address),
                  .local = host == "localhost" || (host.starts_with("127.") && is_numeric) ||
                           host == "0.0.0.0" || host == "[::1]" || host == "[::]"};
}

}  // namespace kdyno
