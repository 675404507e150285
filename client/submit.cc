#include "client/submit.h"

#include <set>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/api_limits.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/runner/input.h"

namespace kdyno {
namespace {

// Artifacts travel inside a request until it has this size, which saves a call and a commit.
constexpr size_t kMaxInlineBytes = 4 << 20;

// Completes and sends a RunRequest or a CompareRequest that already holds `inputs`.
template <typename Response, typename Request>
absl::StatusOr<Response> Send(Connection& connection, Request request,
                              std::span<const RunnerInput> inputs, const Artifacts& artifacts,
                              const std::stop_token& stop) {
  KDYNO_RETURN_IF_ERROR(ValidateInputs(inputs));
  request.set_request_id(NewRequestId());
  size_t size = request.ByteSizeLong();
  if (size > kMaxMessageBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a batch of ", inputs.size(), " candidates takes ", FormatBytes(static_cast<int64_t>(size)),
        " to describe, and the limit is ", FormatBytes(kMaxMessageBytes), ": split it"));
  }

  v1::FindMissingRequest query;
  for (std::string& digest : DigestsOf(inputs)) query.add_digests(std::move(digest));
  KDYNO_ASSIGN_OR_RETURN(const auto missing, connection.Call<v1::FindMissingResponse>(query, stop));
  std::vector<std::string> uploads;
  for (const std::string& digest : missing.digests()) {
    const std::string* bytes = artifacts.Find(digest);
    if (bytes == nullptr) {
      return absl::InvalidArgumentError(
          absl::StrCat("the coordinator lacks the artifact ", digest, ": add its bytes first"));
    }
    if (size + bytes->size() > kMaxInlineBytes) {
      uploads.push_back(digest);
      continue;
    }
    size += bytes->size();
    request.add_artifacts()->set_data(*bytes);
  }
  if (!uploads.empty()) KDYNO_RETURN_IF_ERROR(connection.Upload(uploads, artifacts, stop));
  if (stop.stop_requested()) return Interrupted();
  return connection.Call<Response>(request, stop);
}

}  // namespace

std::string NewRequestId() {
  absl::BitGen random;
  return absl::StrFormat("%016x%016x", absl::Uniform<uint64_t>(random),
                         absl::Uniform<uint64_t>(random));
}

std::vector<std::string> DigestsOf(std::span<const RunnerInput> inputs) {
  std::set<std::string> digests;
  for (const RunnerInput& input : inputs) {
    for (ArtifactUse& use : ArtifactsOf(input)) digests.insert(std::move(use.digest));
  }
  return {digests.begin(), digests.end()};
}

absl::StatusOr<v1::RunResponse> Submit(Connection& connection, std::span<const RunnerInput> inputs,
                                       const Artifacts& artifacts, const std::stop_token& stop) {
  v1::RunRequest request;
  request.mutable_inputs()->Assign(inputs.begin(), inputs.end());
  return Send<v1::RunResponse>(connection, std::move(request), inputs, artifacts, stop);
}

absl::StatusOr<v1::RunResponse> SubmitComparison(Connection& connection,
                                                 std::span<const RunnerInput, 2> inputs,
                                                 const Artifacts& artifacts,
                                                 const std::stop_token& stop) {
  v1::CompareRequest request;
  *request.mutable_a() = inputs[0];
  *request.mutable_b() = inputs[1];
  KDYNO_ASSIGN_OR_RETURN(
      const auto response,
      Send<v1::CompareResponse>(connection, std::move(request), inputs, artifacts, stop));
  v1::RunResponse batch;
  batch.set_batch_id(response.batch_id());
  *batch.add_futures() = response.a();
  *batch.add_futures() = response.b();
  return batch;
}

}  // namespace kdyno
