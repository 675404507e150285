// Keeps OpenSSL usable until the process is gone.
#ifndef KDYNO_CORE_BASE_OPENSSL_LIFETIME_H_
#define KDYNO_CORE_BASE_OPENSSL_LIFETIME_H_

namespace kdyno {

// OpenSSL would free its state at exit, under gRPC's threads, which outlive main(). Call this
// before any other use of it.
void KeepOpenSslThroughExit();

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_OPENSSL_LIFETIME_H_
