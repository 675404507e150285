#ifndef KDYNO_SERVER_RPC_ADMIN_SERVICE_H_
#define KDYNO_SERVER_RPC_ADMIN_SERVICE_H_

#include "core/base/logging.h"
#include "kdyno/v1/admin.grpc.pb.h"
#include "server/queue/queue.h"
#include "server/rpc/reply.h"
#include "server/store/access_store.h"

namespace kdyno {

class AdminService final : public v1::AdminService::Service {
 public:
  AdminService(Gate& gate, Queue& queue, AccessStore& access)
      : gate_(gate), queue_(queue), access_(access) {}

  grpc::Status DrainWorker(grpc::ServerContext* context, const v1::DrainWorkerRequest* request,
                           v1::DrainWorkerResponse*) override {
    return ForAdmin(context, [&] { return queue_.Drain(request->name()); });
  }

  grpc::Status ResumeWorker(grpc::ServerContext* context, const v1::ResumeWorkerRequest* request,
                            v1::ResumeWorkerResponse*) override {
    return ForAdmin(context, [&] { return queue_.ResumeWorker(request->name()); });
  }

  grpc::Status GrantToken(grpc::ServerContext* context, const v1::GrantTokenRequest* request,
                          v1::GrantTokenResponse* response) override {
    return ForAdmin(context, [&] {
      KDYNO_ASSIGN_OR_RETURN(*response, access_.Grant(request->user(), request->role()));
      const std::string& id = response->token().id();
      Log({LogLevel::kInfo,
           "token_granted",
           "granted token " + id + " to " + request->user(),
           {{"token_id", id}, {"user", request->user()}}});
      return absl::OkStatus();
    });
  }

  grpc::Status RevokeToken(grpc::ServerContext* context, const v1::RevokeTokenRequest* request,
                           v1::RevokeTokenResponse*) override {
    return ForAdmin(context, [&] {
      KDYNO_RETURN_IF_ERROR(access_.Revoke(request->id()));
      Log({LogLevel::kInfo,
           "token_revoked",
           "revoked token " + request->id(),
           {{"token_id", request->id()}}});
      return absl::OkStatus();
    });
  }

  grpc::Status SetAllowance(grpc::ServerContext* context, const v1::SetAllowanceRequest* request,
                            v1::SetAllowanceResponse*) override {
    return ForAdmin(context,
                    [&] { return access_.SetAllowance(request->user(), request->allowance()); });
  }

  grpc::Status ListUsers(grpc::ServerContext* context, const v1::ListUsersRequest*,
                         v1::ListUsersResponse* response) override {
    return ForAdmin(context, [&] {
      for (v1::User& user : access_.Users()) {
        KDYNO_RETURN_IF_ERROR(queue_.AddUsage(*response->add_users() = std::move(user)));
      }
      return absl::OkStatus();
    });
  }

 private:
  grpc::Status ForAdmin(grpc::ServerContext* context, absl::FunctionRef<absl::Status()> handle) {
    return Serve(gate_, context, Gate::Need::kAdmin, [&](const Gate::Pass&) { return handle(); });
  }

  Gate& gate_;
  Queue& queue_;
  AccessStore& access_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_RPC_ADMIN_SERVICE_H_
