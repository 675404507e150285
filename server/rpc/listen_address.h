// What can be learnt about an address before gRPC listens on it. gRPC itself says only that it
// failed, and is content if it gets one of a name's several addresses.
#ifndef KDYNO_SERVER_RPC_LISTEN_ADDRESS_H_
#define KDYNO_SERVER_RPC_LISTEN_ADDRESS_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace kdyno {

struct ListenAddress {
  // Reads HOST:PORT, with an IPv6 address in brackets.
  static absl::StatusOr<ListenAddress> Parse(std::string_view text);

  std::string ToString() const;

  std::string host;  // With no brackets.
  int port = 0;      // 0 picks a free one.
};

enum class Reach { kLoopback, kNetwork };

// Tries the address out, and tells who could connect to it. An error has the cause, and a
// remedy that names `flag`.
absl::StatusOr<Reach> TryToListen(const ListenAddress& address, std::string_view flag = "--listen");

// Whether HOST or HOST:PORT is localhost or a loopback address. It asks no name server.
bool NamesLoopback(std::string_view authority);

// Whether a process listens on that Unix socket.
bool IsListening(const std::filesystem::path& socket_path);

}  // namespace kdyno

#endif  // KDYNO_SERVER_RPC_LISTEN_ADDRESS_H_
