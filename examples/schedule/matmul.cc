// Schedules a matmul, compiles it, and has the farm check and time it.
//
//   ./dev bazel run //examples/schedule:matmul
#include <chrono>
#include <iostream>
#include <string>

#include "client/farm.h"
#include "core/base/data_folder.h"
#include "core/base/status_macros.h"
#include "core/compiler/compiler_process.h"
#include "core/op/workload.h"
#include "core/runner/op_arguments.h"
#include "core/schedule/schedule.h"
#include "core/schedule/stored/stored_trace.h"

namespace kdyno {
namespace {

Schedule TiledMatmul(const Computation& matmul) {
  Schedule s(matmul);
  const std::string panel = s.CacheRead("c", "b");
  const std::string tile = s.CacheWrite("c");

  // Tiles of 6 by 16, a column of them at a time.
  const auto [i0, i1] = s.Split("c.i", 6);
  const auto [j0, j1] = s.Split("c.j", 16);
  s.Reorder({j0, i0, i1, j1});
  s.Unroll(i1);
  s.Vectorize(j1);

  // Each tile is summed in registers.
  s.ComputeAt(tile, i0);
  s.Reorder({tile + ".k", tile + ".i", tile + ".j"});
  s.Unroll(tile + ".i");
  s.Vectorize(tile + ".j");

  // The tiles of a column share a dense copy of their part of b.
  s.ComputeAt(panel, j0);
  s.Vectorize(panel + ".d1");
  return s;
}

// An object for this machine.
absl::StatusOr<std::string> Compile(const Workload& workload, const Trace& trace) {
  v1::CompileRequest request;
  request.mutable_workload()->set_spelling(workload.spelling);
  *request.mutable_trace() = ToMessage(trace);
  request.set_target("llvm");
  request.set_product(v1::PRODUCT_OBJECT);
  KDYNO_ASSIGN_OR_RETURN(const v1::CompileResponse response,
                         CompilerProcess().Compile(request, std::chrono::minutes(1)));
  if (!response.error().empty()) return absl::InvalidArgumentError(response.error());
  return response.product();
}

absl::Status Measure() {
  KDYNO_ASSIGN_OR_RETURN(const Workload workload, ParseWorkload("matmul:m=256,n=256,k=256"));
  const Schedule schedule = TiledMatmul(workload.computation);
  KDYNO_RETURN_IF_ERROR(schedule.status());
  std::cout << ToString(schedule.trace());
  KDYNO_ASSIGN_OR_RETURN(const std::string object, Compile(workload, schedule.trace()));

  // With no address, this joins or starts the embedded farm.
  KDYNO_ASSIGN_OR_RETURN(const auto data_folder, OpenDataFolder(""));
  KDYNO_ASSIGN_OR_RETURN(const auto farm, Farm::Connect({.data_folder = data_folder}));
  RunnerInput input;
  input.mutable_kernel()->set_artifact(farm->AddArtifact(object));
  SetOp(workload, input);
  KDYNO_ASSIGN_OR_RETURN(const RunnerFutures futures, farm->Run({&input, 1}));
  KDYNO_ASSIGN_OR_RETURN(const RunnerResult result, futures[0]->Result());
  if (result.status() != v1::STATUS_OK || !result.checked()) {
    return absl::UnknownError(result.message());
  }
  std::cout << "Correct, at " << result.gflops() << " GFLOP/s\n";
  return absl::OkStatus();
}

}  // namespace
}  // namespace kdyno

int main() {
  const absl::Status status = kdyno::Measure();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
