#include "client/doctor/coordinator.h"

#include <chrono>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/channel.h"
#include "client/doctor/certificate.h"
#include "client/doctor/deadline.h"
#include "client/doctor/shown_certificate.h"
#include "core/base/address.h"
#include "core/base/credentials.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

constexpr std::chrono::seconds kPatience(5);
constexpr absl::Duration kSoon = absl::Hours(30 * 24);

constexpr char kRenew[] =
    "stop the coordinator, run `kdyno init` there again, and start it; or renew the files of its "
    "--tls";
constexpr char kNewAuthority[] =
    "copy the coordinator's tls/ca.crt here again; if that is the same, move its tls folder away "
    "and run `kdyno init` there";
constexpr char kTrust[] = "copy the coordinator's tls/ca.crt here, and name it in KDYNO_CA";

// How far one attempt to attach came.
struct Visit {
  Endpoint endpoint;
  Credentials credentials;
  absl::Status status;
  std::optional<Certificate> certificate;  // If the server speaks TLS.

  bool UsesTls() const { return credentials.UseTls(endpoint); }
  bool Says(std::string_view words) const {
    return absl::StrContainsIgnoreCase(status.message(), words);
  }
  bool IsAnswered() const {
    return status.ok() || absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status) ||
           absl::IsResourceExhausted(status);
  }
  // A server without TLS garbles the handshake, or hangs up on it.
  bool MetNoTls() const {
    return UsesTls() && !certificate && !TlsAdvice(status.message()).empty();
  }
};

std::string DateOf(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d", time, absl::UTCTimeZone());
}

// Nothing, if it is valid and will be for a while.
std::optional<Finding> CheckDates(const Certificate& certificate, std::string_view subject,
                                  const char* renewal) {
  const absl::Time now = absl::Now();
  if (certificate.start > now) {
    return Finding{Finding::kFailed,
                   absl::StrCat(subject, " is not valid before ", DateOf(certificate.start),
                                ", and here it is ", DateOf(now)),
                   "set this machine's clock"};
  }
  if (certificate.end > now + kSoon) return std::nullopt;
  const bool expired = certificate.end < now;
  return Finding{
      expired ? Finding::kFailed : Finding::kWarning,
      absl::StrCat(subject, expired ? " expired on " : " expires on ", DateOf(certificate.end)),
      renewal};
}

Finding CheckCertificate(const Visit& visit) {
  if (visit.MetNoTls()) {
    return {Finding::kFailed, "TLS was expected, and the coordinator does not use it",
            "run `kdyno init` there; or set KDYNO_CA=none, if the network can be trusted"};
  }
  if (!visit.certificate) {
    if (visit.endpoint.local) return {Finding::kSkipped, "none is used, on this machine"};
    return {Finding::kWarning, "none is used, so the network can read and change all traffic",
            "stop the coordinator, and run `kdyno init` there"};
  }
  if (!visit.UsesTls()) {
    return {Finding::kFailed, "the coordinator uses TLS, and this machine is not set to", kTrust};
  }

  const Certificate& certificate = *visit.certificate;
  std::optional<Finding> dates = CheckDates(certificate, "it", kRenew);
  // Of several authorities, an old one may be kept on purpose.
  if (const std::string& pem = visit.credentials.authorities;
      !dates && pem.find("BEGIN CERT") == pem.rfind("BEGIN CERT")) {
    if (const auto authority = Certificate::Parse(pem)) {
      dates = CheckDates(*authority, "the authority in KDYNO_CA", kNewAuthority);
    }
  }
  if (dates && dates->level == Finding::kFailed) return *dates;

  const std::string hosts = absl::StrJoin(certificate.hosts, ", ");
  if (visit.Says("peer certificate") || visit.Says("hostname verification")) {
    return {Finding::kFailed, absl::StrCat("it is for other hosts: ", hosts),
            "use one of those, or add this one with `kdyno init --host` on the coordinator"};
  }
  if (visit.Says("handshake")) {
    return {Finding::kFailed,
            absl::StrCat("its issuer, ", certificate.issuer, ", is not trusted by ",
                         visit.credentials.authorities.empty() ? "the system" : "KDYNO_CA"),
            kTrust};
  }
  return dates.value_or(Finding{
      Finding::kOk, absl::StrCat("trusted until ", DateOf(certificate.end), ", for ", hosts)});
}

bool AcceptsAnyToken(const std::string& address, Credentials credentials,
                     const std::stop_token& stop) {
  credentials.token = "none";  // Too short to be anybody's.
  return Channel::Open(address, credentials, Deadline(kPatience, stop).token()).ok();
}

Finding CheckToken(const Visit& visit, const std::string& address, const std::stop_token& stop) {
  const std::string cause(visit.status.message());
  if (absl::IsUnauthenticated(visit.status)) {
    return {Finding::kFailed, cause.substr(0, cause.find(':')),
            "get one from an admin's `kdyno access grant`, and put it in KDYNO_TOKEN"};
  }
  // Attaching is for clients, so this tells a good token of another role from a bad one.
  if (absl::IsPermissionDenied(visit.status)) {
    return {Finding::kOk, "accepted, for a role that cannot queue work, such as a worker's"};
  }
  if (absl::IsResourceExhausted(visit.status)) {
    return {Finding::kWarning, "accepted, but at its limit: " + cause,
            "end some of this user's commands, or raise `kdyno serve --max-rate`"};
  }
  if (visit.credentials.token.empty() || AcceptsAnyToken(address, visit.credentials, stop)) {
    return {Finding::kSkipped, "none is needed"};
  }
  return {Finding::kOk, "accepted"};
}

Finding CheckWorkers(Channel& channel, const std::string& address, const std::stop_token& stop) {
  v1::ListWorkersResponse listing;
  if (const absl::Status status =
          channel.ListWorkers({}, listing, Deadline(kPatience, stop).token());
      !status.ok()) {
    return {Finding::kWarning, absl::StrCat("they cannot be listed: ", status.message()),
            "try `kdyno workers`"};
  }
  if (listing.workers().empty()) {
    return {Finding::kWarning, "none is connected",
            absl::StrCat("run `kdyno worker --coordinator ", address,
                         "` on each machine that is to measure")};
  }
  std::vector<const v1::Worker*> paused;
  for (const v1::Worker& worker : listing.workers()) {
    if (!worker.paused().empty()) paused.push_back(&worker);
  }
  const std::string count = absl::StrCat(listing.workers_size(), " connected");
  if (paused.empty()) return {Finding::kOk, count};
  const std::string& name = paused[0]->info().name();
  return {Finding::kWarning,
          absl::StrCat(count, ", ", paused.size(), " paused; ", name, ": ", paused[0]->paused()),
          absl::StrCat("an admin's `kdyno resume ", name, "` gives it work again")};
}

}  // namespace

absl::StatusOr<FarmFindings> CheckFarm(const std::string& address, const std::stop_token& stop) {
  if (address.empty()) {
    const Finding none = {Finding::kSkipped, "no coordinator is named"};
    return FarmFindings{{Finding::kSkipped, "none is named, so commands start an embedded one",
                         "to check a farm, give --coordinator or set KDYNO_COORDINATOR"},
                        none,
                        none,
                        none};
  }
  Visit visit;
  KDYNO_ASSIGN_OR_RETURN(visit.endpoint, ParseEndpoint(address));
  KDYNO_ASSIGN_OR_RETURN(visit.credentials, Credentials::FromEnvironment());
  const auto channel = Channel::Open(address, visit.credentials, Deadline(kPatience, stop).token());
  visit.status =
      absl::IsCancelled(channel.status()) ? absl::UnavailableError("no answer") : channel.status();
  if (!address.starts_with("unix:") && visit.status.message() != "no answer") {
    visit.certificate = Certificate::Parse(CertificateShownAt(visit.endpoint, stop));
  }

  const Finding blocked = {Finding::kSkipped, "a failure above is in the way"};
  FarmFindings findings = {{Finding::kOk, address + " answers"}, blocked, blocked, blocked};
  if (visit.IsAnswered() || visit.certificate || visit.MetNoTls()) {
    findings.certificate = CheckCertificate(visit);
  }
  if (findings.certificate.level == Finding::kFailed) return findings;
  if (!visit.IsAnswered()) {
    findings.coordinator = {
        Finding::kFailed,
        absl::StrCat("cannot reach ", address, ": ", Channel::CauseOf(visit.status)),
        "see that `kdyno serve --listen` runs with this address, and that no firewall is between"};
    return findings;
  }
  findings.token = CheckToken(visit, address, stop);
  findings.has_workers_token = absl::IsPermissionDenied(visit.status);
  if (channel.ok()) {
    absl::StrAppend(&findings.coordinator.message, ", with kdyno ",
                    (*channel)->coordinator().version());
    findings.workers = CheckWorkers(**channel, address, stop);
  } else if (findings.token.level != Finding::kFailed) {
    findings.workers = {Finding::kSkipped, "this token cannot list them"};
  }
  return findings;
}

}  // namespace kdyno
