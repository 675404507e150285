#include "server/rpc/listen_address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/unique_fd.h"

namespace kdyno {
namespace {

bool IsLoopback(const sockaddr& address) {
  if (address.sa_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  }
  const uint32_t ip = ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr);
  return ip >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

// Returns errno, or 0.
int TryToBind(const addrinfo& info) {
  const UniqueFd fd(socket(info.ai_family, info.ai_socktype | SOCK_CLOEXEC, info.ai_protocol));
  const int on = 1;
  const bool bound = fd.valid() &&
                     setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                     bind(fd.get(), info.ai_addr, info.ai_addrlen) == 0;
  return bound ? 0 : errno;
}

absl::Status CannotListen(const ListenAddress& address, std::string_view cause_and_remedy) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot listen on ", address.ToString(), ": ", cause_and_remedy));
}

}  // namespace

absl::StatusOr<ListenAddress> ListenAddress::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  int port = 0;
  if (colon == std::string_view::npos || host.empty() ||
      host.find_first_of("[]") != std::string_view::npos ||
      absl::StrContains(host, ':') != bracketed ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", text, "' is not HOST:PORT: write it like 127.0.0.1:50051 or [::1]:50051"));
  }
  return ListenAddress{std::string(host), port};
}

std::string ListenAddress::ToString() const {
  return absl::StrCat(absl::StrContains(host, ':') ? "[" + host + "]" : host, ":", port);
}

absl::StatusOr<Reach> TryToListen(const ListenAddress& address, std::string_view flag) {
  const addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), absl::StrCat(address.port).c_str(), &hints, &found)) {
    return CannotListen(
        address, absl::StrCat(gai_strerror(error), "; give ", flag, " an address of this machine"));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

  bool bound = false;
  Reach reach = Reach::kLoopback;
  for (const addrinfo* info = found; info != nullptr; info = info->ai_next) {
    const int error = TryToBind(*info);
    // As with ::1 for localhost, on a machine with no IPv6.
    if (error == EADDRNOTAVAIL || error == EAFNOSUPPORT) continue;
    if (error == EADDRINUSE) {
      return CannotListen(
          address,
          absl::StrCat("the port is in use; stop what listens there, or choose another with ", flag,
                       " (port 0 picks a free one)"));
    }
    if (error != 0) {
      return CannotListen(address, absl::StrCat(std::generic_category().message(error),
                                                "; choose another address with ", flag));
    }
    bound = true;
    if (!IsLoopback(*info->ai_addr)) reach = Reach::kNetwork;
  }
  if (bound) return reach;
  return CannotListen(
      address, absl::StrCat("it is no address of this machine; give ", flag, " one that is"));
}

bool NamesLoopback(std::string_view authority) {
  absl::StatusOr<ListenAddress> address = ListenAddress::Parse(authority);
  if (!address.ok()) address = ListenAddress::Parse(absl::StrCat(authority, ":0"));
  if (!address.ok()) return false;
  if (absl::EqualsIgnoreCase(address->host, "localhost")) return true;
  const addrinfo hints = {.ai_flags = AI_NUMERICHOST};
  addrinfo* found = nullptr;
  if (getaddrinfo(address->host.c_str(), nullptr, &hints, &found) != 0) return false;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  return IsLoopback(*found->ai_addr);
}

bool IsListening(const std::filesystem::path& socket_path) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  socket_path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  const UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  return connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace kdyno
