#include "client/build/schedule_builder.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/build/build_core.h"
#include "core/base/cpus.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/compiler/compiler_process.h"

namespace kdyno {
namespace {

constexpr char kEntry[] = "kernel";

v1::Kernel KernelOf(v1::CompileResponse response, Artifacts& artifacts) {
  v1::Kernel kernel;
  kernel.set_entry(kEntry);
  kernel.mutable_build()->set_compiler(absl::StrCat("kdyno ", kVersion));
  kernel.mutable_build()->set_error(response.error());
  if (response.error().empty()) {
    kernel.set_artifact(artifacts.Add(std::move(*response.mutable_product())));
  }
  return kernel;
}

}  // namespace

absl::StatusOr<std::vector<v1::Kernel>> BuildSchedules(std::span<const ScheduleJob> jobs,
                                                       const Target& target,
                                                       const BuildOptions& options,
                                                       Artifacts& artifacts,
                                                       const std::stop_token& stop) {
  const std::vector<int> cpus = OnePerCore(AllowedCpus());
  std::vector<v1::Kernel> kernels(jobs.size());
  std::atomic<size_t> next = 0;
  const auto work = [&]() -> absl::Status {
    CompilerProcess compiler;
    for (size_t i = next++; i < jobs.size(); i = next++) {
      v1::CompileResponse response;
      if (jobs[i].ok()) {
        v1::CompileRequest request = *jobs[i];
        request.set_target(target.ToJson());
        request.set_product(v1::PRODUCT_OBJECT);
        request.set_entry(kEntry);
        KDYNO_ASSIGN_OR_RETURN(const CoreLease lease, MoveToFreeCore(cpus, stop));
        KDYNO_ASSIGN_OR_RETURN(response, compiler.Compile(request, options.timeout, stop));
      } else {
        response.set_error(ToValidUtf8(jobs[i].status().message()));
      }
      kernels[i] = KernelOf(std::move(response), artifacts);
      if (options.on_job_done) options.on_job_done();
    }
    return absl::OkStatus();
  };

  std::vector<std::future<absl::Status>> threads(std::min(jobs.size(), cpus.size()));
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  for (auto& thread : threads) KDYNO_RETURN_IF_ERROR(thread.get());
  return kernels;
}

}  // namespace kdyno
