#include "client/connection.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "client/embedded.h"
#include "core/base/address.h"
#include "core/base/pause.h"
#include "core/base/retry_delay.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kFirstBackoff(10);
constexpr std::chrono::milliseconds kMaxBackoff(500);
// A call that lasted this long had reached a working coordinator.
constexpr std::chrono::seconds kSignOfLife(5);
constexpr std::chrono::seconds kNoticeable(1);

absl::StatusOr<std::unique_ptr<Channel>> OpenChannel(const Connection::Options& options,
                                                     const std::stop_token& stop) {
  return options.address.empty() ? JoinEmbedded(options.data_folder, stop)
                                 : Channel::Open(options.address, *options.credentials, stop);
}

// A stopping server cancels its calls, and gRPC gives some broken streams no better code.
bool IsOutage(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status) || absl::IsUnknown(status);
}

bool IsAboutToken(const absl::Status& status) {
  return absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status);
}

absl::Status Refusal(std::string_view address, const absl::Status& status) {
  return absl::UnavailableError(
      absl::StrCat("the coordinator at ", address, " refuses: ", status.message()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(Options options,
                                                             const std::stop_token& stop) {
  std::string address = options.address;
  if (address.empty()) {
    KDYNO_ASSIGN_OR_RETURN(address, EmbeddedAddress(options.data_folder));
  }
  KDYNO_RETURN_IF_ERROR(ParseEndpoint(address).status());
  if (!options.address.empty() && !options.credentials) {
    KDYNO_ASSIGN_OR_RETURN(options.credentials, Credentials::FromEnvironment());
  }
  absl::StatusOr<std::unique_ptr<Channel>> channel = OpenChannel(options, stop);
  while (const auto delay = RetryDelayOf(channel.status())) {
    KDYNO_RETURN_IF_ERROR(Pause(*delay, stop));
    channel = OpenChannel(options, stop);
  }
  if (channel.ok()) {
    return std::unique_ptr<Connection>(
        new Connection(std::move(options), std::move(address), *std::move(channel)));
  }
  if (stop.stop_requested()) return Interrupted();
  if (options.address.empty()) return channel.status();
  if (IsAboutToken(channel.status())) return Refusal(address, channel.status());
  if (const std::string_view advice = TlsAdvice(channel.status().message()); !advice.empty()) {
    return absl::UnavailableError(absl::StrCat("cannot talk to ", address, ": ", advice));
  }
  return absl::UnavailableError(absl::StrCat(
      "cannot reach a coordinator at ", address, " (", Channel::CauseOf(channel.status()),
      "): start one with `kdyno serve`, or drop --coordinator and KDYNO_COORDINATOR "
      "to measure on this machine"));
}

Connection::Connection(Options options, std::string address, std::unique_ptr<Channel> channel)
    : options_(std::move(options)),
      address_(std::move(address)),
      embedded_(channel->coordinator().embedded()),
      channel_(std::move(channel)) {}

absl::Status Connection::Watch(std::span<const std::string> ids,
                               const std::function<void(const v1::RunnerFuture&)>& on_done,
                               const std::stop_token& stop) {
  v1::WatchRequest request;
  request.mutable_ids()->Assign(ids.begin(), ids.end());
  // A new stream starts from the beginning.
  absl::flat_hash_set<std::string> seen;
  const auto on_first_sight = [&](const v1::RunnerFuture& future) {
    if (seen.insert(future.id()).second) on_done(future);
  };
  return Retry([&](Channel& channel) { return channel.Watch(request, on_first_sight, stop); },
               stop);
}

absl::Status Connection::Upload(std::span<const std::string> digests, const Artifacts& artifacts,
                                const std::stop_token& stop) {
  return Retry([&](Channel& channel) { return channel.Upload(digests, artifacts, stop); }, stop);
}

absl::Status Connection::Retry(const std::function<absl::Status(Channel&)>& attempt,
                               const std::stop_token& stop) {
  std::optional<Clock::time_point> give_up;
  auto backoff = kFirstBackoff;
  bool told_of_wait = false;
  while (true) {
    const std::shared_ptr<Channel> channel = CurrentChannel();
    const Clock::time_point start = Clock::now();
    absl::Status status = attempt(*channel);
    if (status.ok() || absl::IsInvalidArgument(status) || absl::IsNotFound(status)) return status;
    if (stop.stop_requested()) return Interrupted();
    if (const auto delay = RetryDelayOf(status)) {
      if (*delay >= kNoticeable && !std::exchange(told_of_wait, true)) {
        Notify(absl::StrCat(status.message(), "; trying again in ",
                            FormatSeconds(delay->count() / 1e3)));
      }
      KDYNO_RETURN_IF_ERROR(Pause(*delay, stop));
      continue;
    }
    if (!IsOutage(status)) return Refusal(address_, status);
    const bool new_outage = !give_up || Clock::now() - start > kSignOfLife;
    if (new_outage) {
      give_up = Clock::now() + options_.patience;
      backoff = kFirstBackoff;
      Notify(absl::StrCat("lost the coordinator at ", address_, "; trying again for up to ",
                          options_.patience.count(), " s"));
    }
    do {
      if (Clock::now() > *give_up) {
        return absl::UnavailableError(absl::StrCat(
            "the coordinator at ", address_, " has been away for ", options_.patience.count(),
            " s (", Channel::CauseOf(status), "): start it again on the same data folder"));
      }
      KDYNO_RETURN_IF_ERROR(Pause(backoff, stop));
      backoff = std::min(2 * backoff, kMaxBackoff);
      status = Reconnect(*channel, stop);
      if (IsAboutToken(status)) return Refusal(address_, status);
    } while (!status.ok());
    if (new_outage) Notify("the coordinator is back");
  }
}

std::shared_ptr<Channel> Connection::CurrentChannel() {
  const MutexLock lock(mutex_);
  return channel_;
}

absl::Status Connection::Reconnect(const Channel& lost, const std::stop_token& stop) {
  if (CurrentChannel().get() != &lost) return absl::OkStatus();
  KDYNO_ASSIGN_OR_RETURN(std::unique_ptr<Channel> channel, OpenChannel(options_, stop));
  const MutexLock lock(mutex_);
  if (channel_.get() == &lost) channel_ = std::move(channel);
  return absl::OkStatus();
}

void Connection::Notify(std::string_view notice) const {
  if (options_.on_notice) options_.on_notice(notice);
}

}  // namespace kdyno
