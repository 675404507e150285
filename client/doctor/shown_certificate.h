#ifndef KDYNO_CLIENT_DOCTOR_SHOWN_CERTIFICATE_H_
#define KDYNO_CLIENT_DOCTOR_SHOWN_CERTIFICATE_H_

#include <stop_token>
#include <string>

#include "core/base/address.h"

namespace kdyno {

// The certificate that a server shows, as PEM and unverified, or nothing. No call is made.
std::string CertificateShownAt(const Endpoint& endpoint, const std::stop_token& stop);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_DOCTOR_SHOWN_CERTIFICATE_H_
