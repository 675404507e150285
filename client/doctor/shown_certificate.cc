#include "client/doctor/shown_certificate.h"

#include <functional>
#include <memory>
#include <utility>

#include "client/dial.h"
#include "core/base/mutex.h"
#include "grpcpp/security/credentials.h"

namespace kdyno {
namespace {

// Keeps a server's certificate, and ends the handshake there.
class CertificateKeeper final : public grpc::experimental::ExternalCertificateVerifier {
 public:
  // gRPC may call it after its channel is gone.
  struct Kept {
    Mutex mutex;
    std::string pem ABSL_GUARDED_BY(mutex);
  };

  explicit CertificateKeeper(std::shared_ptr<Kept> kept) : kept_(std::move(kept)) {}

  bool Verify(grpc::experimental::TlsCustomVerificationCheckRequest* request,
              std::function<void(grpc::Status)> /*later*/, grpc::Status* now) override {
    const MutexLock lock(kept_->mutex);
    kept_->pem.assign(request->peer_cert().begin(), request->peer_cert().end());
    *now = grpc::Status::CANCELLED;
    return true;
  }

  void Cancel(grpc::experimental::TlsCustomVerificationCheckRequest* /*request*/) override {}

 private:
  const std::shared_ptr<Kept> kept_;
};

}  // namespace

std::string CertificateShownAt(const Endpoint& endpoint, const std::stop_token& stop) {
  const auto kept = std::make_shared<CertificateKeeper::Kept>();
  grpc::experimental::TlsChannelCredentialsOptions options;
  options.set_verify_server_certs(false);
  options.set_certificate_verifier(CertificateKeeper::Create<CertificateKeeper>(kept));
  Dial(endpoint, grpc::experimental::TlsCredentials(options), stop).IgnoreError();
  const MutexLock lock(kept->mutex);
  return kept->pem;
}

}  // namespace kdyno
