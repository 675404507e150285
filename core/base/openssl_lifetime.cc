#include "core/base/openssl_lifetime.h"

#include <openssl/crypto.h>

namespace kdyno {

void KeepOpenSslThroughExit() { OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr); }

}  // namespace kdyno
