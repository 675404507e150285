// Opens gRPC's connection to a coordinator.
#ifndef KDYNO_CLIENT_DIAL_H_
#define KDYNO_CLIENT_DIAL_H_

#include <memory>
#include <stop_token>

#include "absl/status/statusor.h"
#include "core/base/address.h"
#include "grpcpp/channel.h"
#include "grpcpp/security/credentials.h"

namespace kdyno {

// Returns once the first attempt to connect has ended, either way. A call then tells why it failed.
absl::StatusOr<std::shared_ptr<grpc::Channel>> Dial(
    const Endpoint& endpoint, const std::shared_ptr<grpc::ChannelCredentials>& security,
    const std::stop_token& stop);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_DIAL_H_
