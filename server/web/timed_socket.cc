#include "server/web/timed_socket.h"

#include <openssl/err.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace kdyno {
namespace {

BIO* NewChain(int socket, SSL_CTX* tls) {
  BIO_socket_nbio(socket, 1);
  BIO* const plain = BIO_new_socket(socket, BIO_NOCLOSE);
  if (plain == nullptr || tls == nullptr) return plain;
  if (BIO* const secure = BIO_new_ssl(tls, /*client=*/0)) return BIO_push(secure, plain);
  BIO_free(plain);
  return nullptr;
}

}  // namespace

TimedSocket::TimedSocket(int socket, SSL_CTX* tls, Limits limits)
    : socket_(socket),
      request_deadline_(Clock::now() + limits.request),
      answer_limit_(limits.answer),
      chain_(NewChain(socket, tls), BIO_free_all) {}

TimedSocket::~TimedSocket() {
  chain_.reset();  // It says goodbye in TLS.
  ERR_clear_error();
  close(socket_);
}

ssize_t TimedSocket::Read(std::span<char> bytes) {
  if (unread_.empty()) {
    const auto fill = [&] { return BIO_read(chain_.get(), buffer_.data(), buffer_.size()); };
    const int count = Finish(fill, request_deadline_);
    request_broke_off_ = count <= 0;
    if (count <= 0) return count;
    unread_ = std::string_view(buffer_.data(), count);
  }
  const size_t count = unread_.copy(bytes.data(), bytes.size());
  unread_.remove_prefix(count);
  return static_cast<ssize_t>(count);
}

ssize_t TimedSocket::Write(std::string_view bytes) {
  // An answer would give such a peer more time, in which to drag out a handshake.
  if (request_broke_off_) return -1;
  if (!answer_deadline_) answer_deadline_ = Clock::now() + answer_limit_;
  const int size = static_cast<int>(std::min<size_t>(bytes.size(), INT_MAX));
  return Finish([&] { return BIO_write(chain_.get(), bytes.data(), size); }, *answer_deadline_);
}

int TimedSocket::Finish(absl::FunctionRef<int()> call, Clock::time_point deadline) {
  while (chain_ != nullptr) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) break;
    if (const int count = call(); count > 0 || !BIO_should_retry(chain_.get())) return count;
    pollfd wanted = {.fd = socket_, .events = POLLIN};
    if (BIO_should_write(chain_.get())) wanted.events = POLLOUT;
    poll(&wanted, 1, static_cast<int>(left.count()));
  }
  return -1;
}

}  // namespace kdyno
