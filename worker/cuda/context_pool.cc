#include "worker/cuda/context_pool.h"

#include <sched.h>

#include <string>
#include <utility>

#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// TVM's host code is never unlinked.
constexpr uint64_t kMostLoads = 4000;

absl::Status Test(CudaSandbox& sandbox, CudaRequest::Kind kind) {
  std::string output;
  RunnerInput input;
  input.mutable_limits()->set_memory_bytes(INT64_MAX);
  sandbox.process->Ask(CudaRequest{.kind = kind});
  const absl::Status status =
      sandbox.process->AwaitReply("it", Sandbox::Terms::For(
                                            input, [] { return false; }, output))
          .status();
  if (status.ok()) return absl::OkStatus();
  return absl::UnavailableError(
      "a sandbox failed its test of the GPU: " + std::string(status.message()) + output);
}

}  // namespace

absl::StatusOr<std::unique_ptr<ContextPool>> ContextPool::Create(Options options) {
  std::unique_ptr<ContextPool> pool(new ContextPool(std::move(options)));
  KDYNO_ASSIGN_OR_RETURN(const std::shared_ptr<CudaSandbox> sandbox, pool->Shared());
  KDYNO_RETURN_IF_ERROR(Test(*sandbox, CudaRequest::Kind::kSelfTest));
  return pool;
}

absl::StatusOr<std::shared_ptr<CudaSandbox>> ContextPool::Fork() const {
  KDYNO_ASSIGN_OR_RETURN(Mapping memory, Mapping::CreateShared(sizeof(CudaBlock)));
  KDYNO_ASSIGN_OR_RETURN(std::unique_ptr<Sandbox> process, Sandbox::Create(options_.host));
  auto sandbox = std::make_shared<CudaSandbox>(std::move(memory), std::move(process));
  sandbox->block().unconfined = options_.unconfined;
  CPU_SET(0, &sandbox->process->block().cpus);  // Only their number counts: thread pools get one.
  KDYNO_RETURN_IF_ERROR(sandbox->process->Fork(sandbox->memory.fd()));
  return sandbox;
}

absl::StatusOr<std::shared_ptr<CudaSandbox>> ContextPool::Shared() {
  if (std::shared_ptr<CudaSandbox> shared = shared_.lock()) {
    if (!shared->process->HasEnded()) return shared;
    End(*shared);
  }
  KDYNO_ASSIGN_OR_RETURN(std::shared_ptr<CudaSandbox> fresh, Private());
  shared_ = fresh;
  return fresh;
}

absl::StatusOr<std::shared_ptr<CudaSandbox>> ContextPool::Private() {
  while (options_.has_one_context && !in_use_.empty()) End(*in_use_.back());
  std::shared_ptr<CudaSandbox> sandbox = std::move(spare_);
  // The spare may have found the GPU's memory full, or been killed while it waited.
  if (!sandbox || sandbox->process->HasEnded()) {
    KDYNO_ASSIGN_OR_RETURN(sandbox, Fork());
  }
  if (!options_.has_one_context) spare_ = Fork().value_or(nullptr);
  KDYNO_ASSIGN_OR_RETURN(sandbox->bare_bytes, sandbox->process->AwaitSetUp());
  return in_use_.emplace_back(std::move(sandbox));
}

void ContextPool::End(CudaSandbox& sandbox) {
  std::string unclaimed_output;
  sandbox.process->End(unclaimed_output);
  std::erase_if(in_use_, [&](const auto& other) { return other.get() == &sandbox; });
}

absl::StatusOr<double> ContextPool::Probe() {
  KDYNO_ASSIGN_OR_RETURN(const std::shared_ptr<CudaSandbox> sandbox, Shared());
  if (absl::Status status = Test(*sandbox, CudaRequest::Kind::kProbe); !status.ok()) {
    End(*sandbox);
    return status;
  }
  if (sandbox->block().probe_is_wrong) return absl::DataLossError("a wrong answer");
  return sandbox->block().probe_seconds;
}

void ContextPool::Tidy(const std::string& owner) {
  const bool is_new_owner = std::exchange(owner_, owner) != owner;
  if (const std::shared_ptr<CudaSandbox> shared = shared_.lock();
      shared && shared->loads > (is_new_owner ? 0 : kMostLoads))
    End(*shared);
}

}  // namespace kdyno
