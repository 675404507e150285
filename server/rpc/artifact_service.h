#ifndef KDYNO_SERVER_RPC_ARTIFACT_SERVICE_H_
#define KDYNO_SERVER_RPC_ARTIFACT_SERVICE_H_

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/digest.h"
#include "core/base/status_macros.h"
#include "kdyno/v1/artifact.grpc.pb.h"
#include "server/rpc/reply.h"
#include "server/store/artifact_store.h"

namespace kdyno {

class ArtifactService final : public v1::ArtifactService::Service {
 public:
  ArtifactService(Gate& gate, ArtifactStore& store) : gate_(gate), store_(store) {}

  grpc::Status FindMissing(grpc::ServerContext* context, const v1::FindMissingRequest* request,
                           v1::FindMissingResponse* response) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) {
      return Answer(Missing(*request, pass.caller), response);
    });
  }

  grpc::Status Upload(grpc::ServerContext* context, grpc::ServerReader<v1::UploadRequest>* reader,
                      v1::UploadResponse*) override {
    return Serve(gate_, context, kClient,
                 [&](const Gate::Pass& pass) { return Receive(*reader, pass); });
  }

  grpc::Status Download(grpc::ServerContext* context, const v1::DownloadRequest* request,
                        grpc::ServerWriter<v1::DownloadResponse>* writer) override {
    return Serve(gate_, context, kClientOrWorker, [&](const Gate::Pass& pass) {
      for (const std::string& digest : request->digests())
        KDYNO_RETURN_IF_ERROR(Send(digest, pass, *writer));
      return absl::OkStatus();
    });
  }

 private:
  using enum Gate::Need;

  static absl::Status CheckDigest(const std::string& digest) {
    if (IsDigest(digest)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "'", digest, "' is no digest: give the artifact's SHA-256, as 64 lower-case hex digits"));
  }

  static absl::Status Unfinished(const std::string& digest) {
    return absl::InvalidArgumentError(
        absl::StrCat("artifact ", digest, " has no end: set `last` on its last chunk"));
  }

  absl::StatusOr<v1::FindMissingResponse> Missing(const v1::FindMissingRequest& request,
                                                  const Caller& caller) {
    KDYNO_ASSIGN_OR_RETURN(
        const ArtifactStore::Sizes sizes,
        store_.Use(caller.user, {request.digests().begin(), request.digests().end()}));
    v1::FindMissingResponse response;
    for (const std::string& digest : request.digests()) {
      KDYNO_RETURN_IF_ERROR(CheckDigest(digest));
      if (!sizes.contains(digest)) response.add_digests(digest);
    }
    return response;
  }

  absl::Status Receive(grpc::ServerReader<v1::UploadRequest>& reader, const Gate::Pass& pass) {
    ArtifactStore::Writer writer(store_, pass.caller.user);
    std::string current;
    for (v1::UploadRequest request; reader.Read(&request);) {
      KDYNO_RETURN_IF_ERROR(pass.check());
      const v1::Chunk& chunk = request.chunk();
      KDYNO_RETURN_IF_ERROR(CheckDigest(chunk.digest()));
      if (!current.empty() && chunk.digest() != current) return Unfinished(current);
      if (chunk.data().size() > ArtifactStore::kChunkBytes) {
        return absl::InvalidArgumentError("a chunk is over 1 MiB: send smaller ones");
      }
      KDYNO_RETURN_IF_ERROR(writer.Append(chunk.data()));
      if (chunk.last()) KDYNO_RETURN_IF_ERROR(writer.End(chunk.digest()).status());
      current = chunk.last() ? "" : chunk.digest();
    }
    // An upload that breaks off keeps its whole artifacts, so that a retry has less to send.
    KDYNO_RETURN_IF_ERROR(writer.Commit());
    return current.empty() ? absl::OkStatus() : Unfinished(current);
  }

  absl::Status Send(const std::string& digest, const Gate::Pass& pass,
                    grpc::ServerWriter<v1::DownloadResponse>& writer) {
    KDYNO_RETURN_IF_ERROR(CheckDigest(digest));
    if (!pass.is_worker && !pass.caller.is_admin) {
      KDYNO_ASSIGN_OR_RETURN(const ArtifactStore::Sizes own,
                             store_.Use(pass.caller.user, {digest}));
      if (own.empty()) return ArtifactStore::NotStored(digest);
    }
    return store_.Read(digest, [&](std::string data, bool last) {
      KDYNO_RETURN_IF_ERROR(pass.check());
      v1::DownloadResponse response;
      response.mutable_chunk()->set_digest(digest);
      response.mutable_chunk()->set_data(std::move(data));
      response.mutable_chunk()->set_last(last);
      return writer.Write(response) ? absl::OkStatus() : CallerLeft();
    });
  }

  Gate& gate_;
  ArtifactStore& store_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_RPC_ARTIFACT_SERVICE_H_
