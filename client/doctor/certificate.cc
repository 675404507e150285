#include "client/doctor/certificate.h"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <ctime>
#include <memory>

namespace kdyno {
namespace {

template <typename Object, typename Free>
std::unique_ptr<Object, Free> Own(Object* object, Free free) {
  return {object, free};
}

absl::Time TimeOf(const ASN1_TIME* time) {
  std::tm parts = {};
  ASN1_TIME_to_tm(time, &parts);
  return absl::FromTM(parts, absl::UTCTimeZone());
}

std::string BytesOf(const ASN1_STRING* text) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
          static_cast<size_t>(ASN1_STRING_length(text))};
}

std::vector<std::string> HostsOf(const X509* certificate) {
  const auto names = Own(static_cast<GENERAL_NAMES*>(
                             X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
                         GENERAL_NAMES_free);
  std::vector<std::string> hosts;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(names.get(), i);
    if (name->type == GEN_DNS) hosts.push_back(BytesOf(name->d.dNSName));
    if (name->type != GEN_IPADD) continue;
    const std::string bytes = BytesOf(name->d.iPAddress);
    const bool is_v4 = bytes.size() == sizeof(in_addr);
    if (!is_v4 && bytes.size() != sizeof(in6_addr)) continue;
    char text[INET6_ADDRSTRLEN];
    hosts.emplace_back(inet_ntop(is_v4 ? AF_INET : AF_INET6, bytes.data(), text, sizeof text));
  }
  return hosts;
}

}  // namespace

std::optional<Certificate> Certificate::Parse(std::string_view pem) {
  const auto text = Own(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  if (text == nullptr) return std::nullopt;
  const auto parsed = Own(PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free);
  if (parsed == nullptr) return std::nullopt;
  char issuer[256] = {};
  X509_NAME_oneline(X509_get_issuer_name(parsed.get()), issuer, sizeof issuer);
  return Certificate{.issuer = issuer,
                     .hosts = HostsOf(parsed.get()),
                     .start = TimeOf(X509_get0_notBefore(parsed.get())),
                     .end = TimeOf(X509_get0_notAfter(parsed.get()))};
}

}  // namespace kdyno
