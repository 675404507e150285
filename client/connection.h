#ifndef KDYNO_CLIENT_CONNECTION_H_
#define KDYNO_CLIENT_CONNECTION_H_

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/artifacts.h"
#include "client/channel.h"
#include "core/base/mutex.h"
#include "core/base/status_macros.h"

namespace kdyno {

// A coordinator's API, with calls that ride out its restart. Thread-safe.
//
// An error is InvalidArgument or NotFound if the request is at fault, Cancelled if `stop` ended a
// wait, and otherwise Unavailable. Each names its cause and the remedy.
class Connection {
 public:
  struct Options {
    // HOST:PORT or unix:PATH. If empty, the coordinator of `data_folder`, started when needed.
    std::string address;
    // For `address`. Default: those of the environment.
    std::optional<Credentials> credentials;
    // As OpenDataFolder returns it.
    std::filesystem::path data_folder;
    // How long a coordinator that has once answered may stay away.
    std::chrono::seconds patience{60};
    // Told, if set, when the coordinator goes away and when it is back, and of a wait for a quota.
    std::function<void(std::string_view)> on_notice;
  };

  static absl::StatusOr<std::unique_ptr<Connection>> Open(Options options,
                                                          const std::stop_token& stop = {});

  const std::string& address() const { return address_; }
  bool embedded() const { return embedded_; }

  // Any of Channel's unary calls, which must be safe to repeat. `stop` never cuts an attempt short,
  // so that the caller learns of a batch that was queued.
  template <typename Response, typename Request>
  absl::StatusOr<Response> Call(const Request& request, const std::stop_token& stop = {}) {
    Response response;
    KDYNO_RETURN_IF_ERROR(
        Retry([&](Channel& channel) { return channel.Call(request, response); }, stop));
    return response;
  }

  // Passes each future of `ids` to `on_done` once, as it ends, and returns after the last.
  absl::Status Watch(std::span<const std::string> ids,
                     const std::function<void(const v1::RunnerFuture&)>& on_done,
                     const std::stop_token& stop = {});

  // Every one of `digests` must be in `artifacts`.
  absl::Status Upload(std::span<const std::string> digests, const Artifacts& artifacts,
                      const std::stop_token& stop = {});

  // Repeats `attempt`, on a new channel, for as long as it fails for want of the coordinator. It
  // also waits out every refusal that has a retry delay.
  absl::Status Retry(const std::function<absl::Status(Channel&)>& attempt,
                     const std::stop_token& stop);

  // For a call that is not worth repeating.
  std::shared_ptr<Channel> CurrentChannel();

 private:
  Connection(Options options, std::string address, std::unique_ptr<Channel> channel);

  // Replaces `lost`, unless another thread already has.
  absl::Status Reconnect(const Channel& lost, const std::stop_token& stop);
  void Notify(std::string_view notice) const;

  const Options options_;
  const std::string address_;
  const bool embedded_;
  Mutex mutex_;
  std::shared_ptr<Channel> channel_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CONNECTION_H_
