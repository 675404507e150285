// Usage: measure WORKLOAD FILE
//
// Checks a built kernel against an op, and times it, on the farm that KDYNO_COORDINATOR names or
// else on this machine.
#include <cstdlib>
#include <iostream>

#include "client/farm.h"
#include "core/base/data_folder.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/op/workload.h"
#include "core/runner/op_arguments.h"

namespace {

absl::Status Measure(const char* spelling, const char* file) {
  KDYNO_ASSIGN_OR_RETURN(const kdyno::Workload workload, kdyno::ParseWorkload(spelling));
  KDYNO_ASSIGN_OR_RETURN(const std::string kernel, kdyno::ReadFile(file));
  KDYNO_ASSIGN_OR_RETURN(const auto data_folder, kdyno::OpenDataFolder(""));
  const char* const address = std::getenv("KDYNO_COORDINATOR");
  KDYNO_ASSIGN_OR_RETURN(const auto farm, kdyno::Farm::Connect({.address = address ? address : "",
                                                                .data_folder = data_folder}));

  kdyno::RunnerInput input;
  input.mutable_kernel()->set_artifact(farm->AddArtifact(kernel));
  kdyno::SetOp(workload, input);
  KDYNO_ASSIGN_OR_RETURN(const kdyno::RunnerFutures futures, farm->Run({&input, 1}));
  KDYNO_ASSIGN_OR_RETURN(const kdyno::RunnerResult result, futures[0]->Result());
  if (result.status() != kdyno::v1::STATUS_OK) return absl::UnknownError(result.message());
  std::cout << "Correct, at " << result.gflops() << " GFLOP/s\n";
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status = argc == 3
                                  ? Measure(argv[1], argv[2])
                                  : absl::InvalidArgumentError("usage: measure WORKLOAD FILE");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
