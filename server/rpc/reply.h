// What every handler starts and ends with.
#ifndef KDYNO_SERVER_RPC_REPLY_H_
#define KDYNO_SERVER_RPC_REPLY_H_

#include <grpcpp/grpcpp.h>

#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/retry_delay.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "server/rpc/gate.h"

namespace kdyno {

inline Gate::Visitor VisitorOf(const grpc::ServerContext& context) {
  Gate::Visitor visitor = {.is_local = context.peer().starts_with("unix:")};
  if (const auto found = context.client_metadata().find("authorization");
      found != context.client_metadata().end()) {
    visitor.secret = BearerSecret({found->second.data(), found->second.size()});
  }
  return visitor;
}

// Runs `handle` if the gate admits the call.
inline grpc::Status Serve(Gate& gate, grpc::ServerContext* context, Gate::Need need,
                          absl::FunctionRef<absl::Status(const Gate::Pass&)> handle) {
  const absl::StatusOr<Gate::Pass> pass = gate.Admit(VisitorOf(*context), need);
  const absl::Status status = pass.ok() ? handle(*pass) : pass.status();
  if (const auto delay = RetryDelayOf(status)) {
    context->AddTrailingMetadata(kRetryDelayKey, absl::StrCat(delay->count()));
  }
  // A message may quote its request, and clients drop a status whose encoding is over 8 KiB.
  constexpr size_t kMaxMessage = 2000;
  return {static_cast<grpc::StatusCode>(status.code()),
          ToValidUtf8(status.message().substr(0, kMaxMessage))};
}

template <typename T>
absl::Status Answer(absl::StatusOr<T> answer, T* response) {
  KDYNO_ASSIGN_OR_RETURN(*response, std::move(answer));
  return absl::OkStatus();
}

inline absl::Status CallerLeft() { return absl::CancelledError("the caller has left"); }

}  // namespace kdyno

#endif  // KDYNO_SERVER_RPC_REPLY_H_
