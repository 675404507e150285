// Compiles a tuning job's candidates.
#ifndef KDYNO_SERVER_TUNING_BUILDER_H_
#define KDYNO_SERVER_TUNING_BUILDER_H_

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "core/compiler/compiler_process.h"
#include "core/search/tuner/tuner.h"
#include "kdyno/v1/tune.pb.h"
#include "server/store/artifact_store.h"
#include "server/tuning/build_cores.h"

namespace kdyno {

// A compiler for each core, started when it is first needed. All jobs share it. Thread-safe.
class CompilerPool {
 public:
  // `command` is as for CompilerProcess.
  explicit CompilerPool(const std::vector<int>& cpus, const std::vector<std::string>& command = {});

  BuildCores& cores() { return cores_; }

  absl::StatusOr<v1::CompileResponse> Compile(const v1::CompileRequest& request,
                                              const std::stop_token& stop);

 private:
  BuildCores cores_;
  std::map<int, CompilerProcess> compilers_;  // Each is used only by whoever has its core.
};

// One job's. Thread-safe.
class PoolBuilder final : public Builder {
 public:
  // `pool` and `artifacts` must outlive it.
  PoolBuilder(CompilerPool& pool, ArtifactStore& artifacts, const v1::TuneSpec& spec,
              std::string owner = "")
      : pool_(pool),
        artifacts_(artifacts),
        owner_(std::move(owner)),
        keeps_traces_(!spec.client_runner().empty()) {}

  int Width() const override;
  absl::StatusOr<v1::Kernel> Build(const v1::CompileRequest& request,
                                   const std::stop_token& stop) override;
  void Compute(absl::FunctionRef<void()> work, const std::stop_token& stop) override;

  // Puts the objects that were built so far in the store. A batch then costs one sync, and a build
  // none.
  absl::Status StoreObjects();

  // For a job with a client's runner: adds a kernel's stored object and its trace to `call`.
  absl::Status Describe(const v1::Kernel& kernel, v1::MeasureCall& call);

 private:
  CompilerPool& pool_;
  ArtifactStore& artifacts_;
  const std::string owner_;
  const bool keeps_traces_;
  Mutex storing_;
  Mutex mutex_ ABSL_ACQUIRED_AFTER(storing_);
  std::vector<std::string> unstored_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> traces_ ABSL_GUARDED_BY(mutex_);  // Serialized, by object.
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_TUNING_BUILDER_H_
