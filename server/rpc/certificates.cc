#include "server/rpc/certificates.h"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

template <auto kFree>
struct Freeing {
  void operator()(auto* object) const { kFree(object); }
};
using Bio = std::unique_ptr<BIO, Freeing<BIO_free>>;
using Certificate = std::unique_ptr<X509, Freeing<X509_free>>;
using Key = std::unique_ptr<EVP_PKEY, Freeing<EVP_PKEY_free>>;

struct Pair {
  Certificate certificate;
  Key key;
};

absl::StatusOr<Identity> ReadPem(const fs::path& folder, const std::string& stem) {
  Identity pem;
  KDYNO_ASSIGN_OR_RETURN(pem.certificates, ReadFile(folder / (stem + ".crt")));
  KDYNO_ASSIGN_OR_RETURN(pem.key, ReadFile(folder / (stem + ".key")));
  return pem;
}

absl::StatusOr<Pair> Parse(const Identity& pem, const fs::path& stem) {
  const auto open = [](const std::string& text) {
    return Bio(BIO_new_mem_buf(text.data(), text.size()));
  };
  char no_password[] = "";
  Pair pair = {
      Certificate(PEM_read_bio_X509(open(pem.certificates).get(), nullptr, nullptr, nullptr)),
      Key(PEM_read_bio_PrivateKey(open(pem.key).get(), nullptr, nullptr, no_password))};
  const char* const fault = !pair.certificate ? ".crt holds no certificate in PEM"
                            : !pair.key       ? ".key holds no key in PEM, or needs a password"
                            : X509_check_private_key(pair.certificate.get(), pair.key.get()) != 1
                                ? ".key is not the key of its certificate"
                            : X509_cmp_current_time(X509_get0_notAfter(pair.certificate.get())) < 0
                                ? ".crt has expired"
                                : nullptr;
  if (fault != nullptr) return absl::InvalidArgumentError(stem.native() + fault);
  return pair;
}

absl::Status Write(const Pair& pair, const fs::path& folder, const std::string& stem) {
  const auto save = [&](const char* suffix, const auto& print) -> absl::Status {
    const Bio text(BIO_new(BIO_s_mem()));
    KDYNO_RET_CHECK(print(text.get()) == 1);
    char* start;
    const size_t size = BIO_get_mem_data(text.get(), &start);
    return WriteFile(folder / (stem + suffix), {start, size});
  };
  KDYNO_RETURN_IF_ERROR(save(".key", [&](BIO* text) {
    return PEM_write_bio_PrivateKey(text, pair.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  }));
  return save(".crt", [&](BIO* text) { return PEM_write_bio_X509(text, pair.certificate.get()); });
}

// With no issuer, it signs itself, and lasts long enough for many renewals.
absl::StatusOr<Pair> Issue(const std::string& name, const Pair* issuer,
                           const std::vector<std::pair<int, std::string>>& extensions) {
  Pair pair = {Certificate(X509_new()), Key(EVP_EC_gen("P-256"))};
  KDYNO_RET_CHECK(pair.certificate && pair.key);
  X509* const certificate = pair.certificate.get();
  const Pair& signer = issuer ? *issuer : pair;
  const std::unique_ptr<BIGNUM, Freeing<BN_free>> serial(BN_new());
  KDYNO_RET_CHECK(BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
                  BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)));
  // A board with no battery starts with its clock far behind.
  KDYNO_RET_CHECK(
      ASN1_TIME_set(X509_getm_notBefore(certificate), 0) &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), issuer ? 3653 : 36525, 0, nullptr));
  KDYNO_RET_CHECK(X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                             reinterpret_cast<const unsigned char*>(name.c_str()),
                                             -1, -1, 0));
  KDYNO_RET_CHECK(
      X509_set_version(certificate, X509_VERSION_3) &&
      X509_set_pubkey(certificate, pair.key.get()) &&
      X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())));
  X509V3_CTX context;
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, Freeing<X509_EXTENSION_free>> extension(
        X509V3_EXT_nconf_nid(nullptr, &context, id, value.c_str()));
    KDYNO_RET_CHECK(extension && X509_add_ext(certificate, extension.get(), -1));
  }
  KDYNO_RET_CHECK(X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0);
  return pair;
}

absl::StatusOr<Pair> AuthorityIn(const fs::path& folder) {
  if (std::error_code ignored; !fs::is_empty(folder, ignored)) {
    const absl::StatusOr<Identity> pem = ReadPem(folder, "ca");
    KDYNO_RETURN_IF_ERROR(
        WithContext(pem.status(), "to make a new authority, move the folder away"));
    return Parse(*pem, folder / "ca");
  }
  KDYNO_ASSIGN_OR_RETURN(Pair authority,
                         Issue("kdyno authority", nullptr,
                               {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                {NID_key_usage, "critical,keyCertSign"},
                                {NID_subject_key_identifier, "hash"}}));
  KDYNO_RETURN_IF_ERROR(Write(authority, folder, "ca"));
  return authority;
}

absl::StatusOr<std::string> AlternativeName(const std::string& host) {
  in6_addr ignored;
  if (inet_pton(AF_INET, host.c_str(), &ignored) == 1 ||
      inet_pton(AF_INET6, host.c_str(), &ignored) == 1) {
    return "IP:" + host;
  }
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  };
  if (!host.empty() && std::ranges::all_of(host, is_plain)) return "DNS:" + host;
  return absl::InvalidArgumentError(
      absl::StrCat("'", host, "' is no host: give a name or an address, with no port"));
}

}  // namespace

absl::StatusOr<Identity> ReadIdentity(const fs::path& folder) {
  KDYNO_ASSIGN_OR_RETURN(Identity identity, ReadPem(folder, "tls"));
  KDYNO_RETURN_IF_ERROR(Parse(identity, folder / "tls").status());
  return identity;
}

std::vector<std::string> CertifiedHosts(const fs::path& folder) {
  const Bio file(BIO_new_file((folder / "tls.crt").c_str(), "r"));
  const Certificate own(file ? PEM_read_bio_X509(file.get(), nullptr, nullptr, nullptr) : nullptr);
  if (!own) return {};
  const std::unique_ptr<GENERAL_NAMES, Freeing<GENERAL_NAMES_free>> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(own.get(), NID_subject_alt_name, nullptr, nullptr)));
  std::vector<std::string> hosts;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME& name = *sk_GENERAL_NAME_value(names.get(), i);
    if (name.type != GEN_DNS && name.type != GEN_IPADD) continue;
    const ASN1_STRING* const value = name.type == GEN_DNS ? name.d.dNSName : name.d.iPAddress;
    const std::string bytes(reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)),
                            ASN1_STRING_length(value));
    char address[INET6_ADDRSTRLEN];
    if (name.type == GEN_DNS) {
      hosts.push_back(bytes);
    } else if (bytes.size() == sizeof(in_addr) || bytes.size() == sizeof(in6_addr)) {
      hosts.emplace_back(inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6,
                                   bytes.data(), address, sizeof address));
    }
  }
  return hosts;
}

absl::Status IssueCertificate(const fs::path& folder, std::span<const std::string> hosts) {
  std::vector<std::string> names;
  for (const std::string& host : hosts) {
    KDYNO_ASSIGN_OR_RETURN(names.emplace_back(), AlternativeName(host));
  }
  KDYNO_RETURN_IF_ERROR(CreateFolder(folder));
  KDYNO_ASSIGN_OR_RETURN(const Pair authority, AuthorityIn(folder));
  KDYNO_ASSIGN_OR_RETURN(const Pair own,
                         Issue("kdyno coordinator", &authority,
                               {{NID_basic_constraints, "critical,CA:FALSE"},
                                {NID_ext_key_usage, "serverAuth"},
                                {NID_authority_key_identifier, "keyid"},
                                {NID_subject_alt_name, absl::StrJoin(names, ",")}}));
  return Write(own, folder, "tls");
}

}  // namespace kdyno
