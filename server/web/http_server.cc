#include "server/web/http_server.h"

// A browser opens more connections at once than the default of 5.
#define CPPHTTPLIB_LISTEN_BACKLOG 128
#include <httplib.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <chrono>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/web/timed_socket.h"

namespace kdyno {
namespace {

constexpr size_t kFewestThreads = 8;
constexpr size_t kMostThreads = 64;
constexpr size_t kMostWaitingConnections = 256;
constexpr TimedSocket::Limits kLimits = {.request = std::chrono::seconds(3),
                                         .answer = std::chrono::seconds(10)};

using TlsContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

// With the certificates of any intermediate authorities.
bool UseIdentity(const Identity& identity, SSL_CTX* context) {
  using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
  const Bio chain(BIO_new_mem_buf(identity.certificates.c_str(), -1), BIO_free);
  bool is_first = true;
  while (X509* const read = PEM_read_bio_X509(chain.get(), nullptr, nullptr, nullptr)) {
    const std::unique_ptr<X509, decltype(&X509_free)> certificate(read, X509_free);
    const bool used = std::exchange(is_first, false) ? SSL_CTX_use_certificate(context, read) == 1
                                                     : SSL_CTX_add1_chain_cert(context, read) == 1;
    if (!used) return false;
  }
  ERR_clear_error();  // The end of the chain counts as one.
  const Bio text(BIO_new_mem_buf(identity.key.c_str(), -1), BIO_free);
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(text.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  return key != nullptr && SSL_CTX_use_PrivateKey(context, key.get()) == 1;
}

// Null if OpenSSL refuses the identity.
TlsContext NewTlsContext(const Identity& identity) {
  TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (context == nullptr || SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) != 1 ||
      !UseIdentity(identity, context.get())) {
    context.reset();
  }
  return context;
}

// The socket waits by itself, and nothing here asks who the peer is.
class TimedStream final : public httplib::Stream {
 public:
  TimedStream(int socket, SSL_CTX* tls) : socket_(socket, tls, kLimits) {}

  ssize_t read(char* bytes, size_t size) override { return socket_.Read({bytes, size}); }
  ssize_t write(const char* bytes, size_t size) override { return socket_.Write({bytes, size}); }
  bool is_readable() const override { return socket_.has_unread(); }
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return socket_.descriptor(); }
  time_t duration() const override { return 0; }

 private:
  TimedSocket socket_;
};

// One request for each connection, since an open one holds a thread.
class TimedServer final : public httplib::Server {
 public:
  explicit TimedServer(TlsContext tls) : tls_(std::move(tls)) {}

 private:
  bool process_and_close_socket(socket_t socket) override {
    TimedStream stream(socket, tls_.get());
    const bool is_stopping = svr_sock_ == INVALID_SOCKET;
    bool closed = false;
    return !is_stopping &&
           process_request(stream, "", 0, "", 0, /*close_connection=*/true, closed, nullptr);
  }

  const TlsContext tls_;  // Null for plain HTTP.
};

HttpResponse Answer(const httplib::Request& received, const HttpServer::Handler& handler) {
  if (received.method != "GET" && received.method != "HEAD") {
    return {.status = 405, .body = "only GET is served\n", .headers = {{"Allow", "GET, HEAD"}}};
  }
  HttpRequest request = {.path = received.path,
                         .parameters = {received.params.begin(), received.params.end()}};
  for (const auto& [name, value] : received.headers) {
    request.headers.emplace(absl::AsciiStrToLower(name), value);
  }
  return handler(request);
}

class LibraryServer final : public HttpServer {
 public:
  LibraryServer(TlsContext tls, Handler handler)
      : scheme_(tls ? "https" : "http"), server_(std::make_unique<TimedServer>(std::move(tls))) {
    server_->new_task_queue = [] {
      return new httplib::ThreadPool(kFewestThreads, kMostThreads, kMostWaitingConnections);
    };
    server_->set_payload_max_length(0);
    server_->set_tcp_nodelay(true);
    // In place of SO_REUSEPORT, with which two coordinators would share a port.
    server_->set_socket_options([](int socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    server_->set_pre_routing_handler(
        [handler = std::move(handler)](const httplib::Request& request, httplib::Response& sent) {
          HttpResponse response = Answer(request, handler);
          sent.status = response.status;
          sent.set_content(std::move(response.body), response.type);
          for (const auto& [name, value] : response.headers) sent.set_header(name, value);
          return httplib::Server::HandlerResponse::Handled;
        });
  }

  ~LibraryServer() override { server_->stop(); }

  absl::Status Listen(ListenAddress address) {
    const int port = address.port == 0 ? server_->bind_to_any_port(address.host)
                     : server_->bind_to_port(address.host, address.port) ? address.port
                                                                         : -1;
    if (port < 0) {
      return absl::FailedPreconditionError(absl::StrCat("cannot listen on ", address.ToString(),
                                                        ": choose another address with --web"));
    }
    address_ = {std::move(address.host), port};
    accepting_ = std::jthread([this] { server_->listen_after_bind(); });
    // Until then stop() would do nothing.
    server_->wait_until_ready();
    return absl::OkStatus();
  }

  std::string url() const override {
    return absl::StrCat(scheme_, "://", address_.ToString(), "/");
  }

 private:
  const std::string scheme_;
  const std::unique_ptr<httplib::Server> server_;
  ListenAddress address_;
  std::jthread accepting_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const ListenAddress& address,
                                                              const std::optional<Identity>& tls,
                                                              Handler handler) {
  TlsContext context = tls ? NewTlsContext(*tls) : TlsContext(nullptr, SSL_CTX_free);
  if (tls && !context) return absl::InvalidArgumentError("OpenSSL refuses tls.crt or tls.key");
  auto server = std::make_unique<LibraryServer>(std::move(context), std::move(handler));
  if (absl::Status status = server->Listen(address); !status.ok()) return status;
  return server;
}

}  // namespace kdyno
