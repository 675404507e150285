#include "client/dial.h"

#include <chrono>

#include "core/base/pause.h"
#include "grpcpp/create_channel.h"

namespace kdyno {
namespace {

constexpr std::chrono::seconds kConnectTimeout(3);
constexpr int kKeepaliveMilliseconds = 20'000;

grpc::ChannelArguments ArgumentsFor(const Endpoint& endpoint) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // A shared subchannel would hand the last channel's backoff on to this one.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Pings find a coordinator whose machine went away without closing anything.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMilliseconds);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (endpoint.local) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return arguments;
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::Channel>> Dial(
    const Endpoint& endpoint, const std::shared_ptr<grpc::ChannelCredentials>& security,
    const std::stop_token& stop) {
  std::shared_ptr<grpc::Channel> channel =
      grpc::CreateCustomChannel(endpoint.uri, security, ArgumentsFor(endpoint));
  const auto deadline = std::chrono::steady_clock::now() + kConnectTimeout;
  while (std::chrono::steady_clock::now() < deadline) {
    if (stop.stop_requested()) return Interrupted();
    const grpc_connectivity_state state = channel->GetState(/*try_to_connect=*/true);
    if (state != GRPC_CHANNEL_IDLE && state != GRPC_CHANNEL_CONNECTING) return channel;
    channel->WaitForStateChange(state,
                                std::chrono::system_clock::now() + std::chrono::milliseconds(100));
  }
  return absl::UnavailableError("no answer");
}

}  // namespace kdyno
