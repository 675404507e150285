#include "server/tuning/builder.h"

#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/digest.h"
#include "core/base/status_macros.h"
#include "core/base/version.h"

namespace kdyno {
namespace {

constexpr std::chrono::seconds kCompileTimeout(60);
constexpr char kEntry[] = "kernel";

}  // namespace

CompilerPool::CompilerPool(const std::vector<int>& cpus, const std::vector<std::string>& command)
    : cores_(cpus) {
  for (const int cpu : cpus) compilers_.try_emplace(cpu, command);
}

absl::StatusOr<v1::CompileResponse> CompilerPool::Compile(const v1::CompileRequest& request,
                                                          const std::stop_token& stop) {
  absl::StatusOr<v1::CompileResponse> response;
  KDYNO_RETURN_IF_ERROR(cores_.Run(
      [&](int cpu) { response = compilers_.at(cpu).Compile(request, kCompileTimeout, stop); },
      stop));
  return response;
}

int PoolBuilder::Width() const { return static_cast<int>(pool_.cores().cpus().size()); }

absl::StatusOr<v1::Kernel> PoolBuilder::Build(const v1::CompileRequest& request,
                                              const std::stop_token& stop) {
  v1::CompileRequest for_object = request;
  for_object.set_product(v1::PRODUCT_OBJECT);
  for_object.set_entry(kEntry);
  KDYNO_ASSIGN_OR_RETURN(v1::CompileResponse response, pool_.Compile(for_object, stop));

  v1::Kernel kernel;
  kernel.set_entry(kEntry);
  kernel.mutable_build()->set_compiler(absl::StrCat("kdyno ", kVersion));
  kernel.mutable_build()->set_error(response.error());
  if (!response.error().empty()) return kernel;
  kernel.set_artifact(DigestOf(response.product()));
  const MutexLock lock(mutex_);
  if (keeps_traces_) traces_[kernel.artifact()] = request.trace().SerializeAsString();
  unstored_.push_back(std::move(*response.mutable_product()));
  return kernel;
}

void PoolBuilder::Compute(absl::FunctionRef<void()> work, const std::stop_token& stop) {
  pool_.cores().Run([&](int) { work(); }, stop).IgnoreError();
}

absl::Status PoolBuilder::StoreObjects() {
  const MutexLock storing(storing_);
  std::vector<std::string> objects;
  {
    const MutexLock lock(mutex_);
    objects = unstored_;  // They stay until they are stored, for the next try.
  }
  ArtifactStore::Writer writer(artifacts_, owner_);
  for (const std::string& object : objects) {
    KDYNO_RETURN_IF_ERROR(writer.Append(object));
    KDYNO_RETURN_IF_ERROR(writer.End().status());
  }
  KDYNO_RETURN_IF_ERROR(writer.Commit());
  const MutexLock lock(mutex_);
  unstored_.erase(unstored_.begin(), unstored_.begin() + std::ssize(objects));
  return absl::OkStatus();
}

absl::Status PoolBuilder::Describe(const v1::Kernel& kernel, v1::MeasureCall& call) {
  v1::Artifact& object = *call.add_artifacts();
  object.set_digest(kernel.artifact());
  KDYNO_RETURN_IF_ERROR(artifacts_.Read(kernel.artifact(), [&](const std::string& chunk, bool) {
    object.mutable_data()->append(chunk);
    return absl::OkStatus();
  }));
  const MutexLock lock(mutex_);
  const auto trace = traces_.find(kernel.artifact());
  KDYNO_RET_CHECK(trace != traces_.end() && call.add_traces()->ParseFromString(trace->second));
  return absl::OkStatus();
}

}  // namespace kdyno
