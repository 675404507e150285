#include "core/base/digest.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "absl/strings/escaping.h"

namespace kdyno {
namespace {

// Digests name kernels and tokens, so to go on with a wrong one could mistake one for another.
void RequireSuccess(bool succeeded) {
  if (succeeded) return;
  std::fputs("kdyno: OpenSSL cannot compute SHA-256: check its configuration and OPENSSL_CONF\n",
             stderr);
  ERR_print_errors_fp(stderr);
  std::abort();
}

// With EVP_sha256(), each digest would look the algorithm up anew.
const EVP_MD* Sha256() {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  RequireSuccess(algorithm != nullptr);
  return algorithm;
}

}  // namespace

std::string DigestOf(std::string_view bytes) {
  Digester digester;
  digester.Add(bytes);
  return std::move(digester).Finish();
}

bool IsDigest(std::string_view text) {
  return text.size() == size_t{2} * SHA256_DIGEST_LENGTH &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Digester::Digester() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  RequireSuccess(context_ && EVP_DigestInit_ex(context_.get(), Sha256(), nullptr) == 1);
}

void Digester::Add(std::string_view bytes) {
  RequireSuccess(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

std::string Digester::Finish() && {
  char raw[SHA256_DIGEST_LENGTH];
  RequireSuccess(
      EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(raw), nullptr) == 1);
  return absl::BytesToHexString({raw, sizeof raw});
}

}  // namespace kdyno
