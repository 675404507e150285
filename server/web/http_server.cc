#include "server/web/http_server.h"

// A browser opens more connections at once than the default of 5.
#define CPPHTTPLIB_LISTEN_BACKLOG 128
#define CPPHTTPLIB_OPENSSL_SUPPORT
#include <httplib.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace kdyno {
namespace {

constexpr size_t kFewestThreads = 8;
constexpr size_t kMostThreads = 64;
constexpr size_t kMostWaitingConnections = 256;
constexpr time_t kSilenceSeconds = 3;

// The library's own reader would leave out the certificates of intermediate authorities.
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

std::unique_ptr<httplib::Server> NewServer(const std::optional<Identity>& tls) {
  if (!tls) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>([&](httplib::tls::ctx_t context) {
    return UseIdentity(*tls, static_cast<SSL_CTX*>(context));
  });
}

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
  LibraryServer(const std::optional<Identity>& tls, Handler handler)
      : scheme_(tls ? "https" : "http"), server_(NewServer(tls)) {
    server_->new_task_queue = [] {
      return new httplib::ThreadPool(kFewestThreads, kMostThreads, kMostWaitingConnections);
    };
    // An open connection holds a thread, so a few browsers could otherwise take them all.
    server_->set_keep_alive_max_count(1);
    server_->set_keep_alive_timeout(kSilenceSeconds);
    server_->set_read_timeout(kSilenceSeconds);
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
    if (!server_->is_valid())
      return absl::InvalidArgumentError("OpenSSL refuses tls.crt or tls.key");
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
  auto server = std::make_unique<LibraryServer>(tls, std::move(handler));
  if (absl::Status status = server->Listen(address); !status.ok()) return status;
  return server;
}

}  // namespace kdyno
