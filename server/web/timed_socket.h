#ifndef KDYNO_SERVER_WEB_TIMED_SOCKET_H_
#define KDYNO_SERVER_WEB_TIMED_SOCKET_H_

#include <openssl/bio.h>
#include <openssl/ssl.h>
#include <sys/types.h>

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace kdyno {

// One accepted connection, for one request and its answer. Each of the two has a deadline as a
// whole, since a limit on every read would let a peer that drips bytes hold a thread for ever.
class TimedSocket {
 public:
  using Clock = std::chrono::steady_clock;

  struct Limits {
    Clock::duration request;  // From now, with the handshake.
    Clock::duration answer;   // From its first byte.
  };

  // It takes over `socket`. `tls` may be null.
  TimedSocket(int socket, SSL_CTX* tls, Limits limits);
  ~TimedSocket();

  // As read(2) and write(2). A missed deadline is an error.
  ssize_t Read(std::span<char> bytes);
  ssize_t Write(std::string_view bytes);

  bool has_unread() const { return !unread_.empty(); }
  int descriptor() const { return socket_; }

 private:
  // Repeats a call on `chain_` for as long as it would block.
  int Finish(absl::FunctionRef<int()> call, Clock::time_point deadline);

  const int socket_;
  const Clock::time_point request_deadline_;
  const Clock::duration answer_limit_;
  bool request_broke_off_ = false;
  std::optional<Clock::time_point> answer_deadline_;
  std::unique_ptr<BIO, decltype(&BIO_free_all)> chain_;  // Null if OpenSSL had no memory.
  std::array<char, 4096> buffer_;
  std::string_view unread_;  // Of `buffer_`.
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_WEB_TIMED_SOCKET_H_
