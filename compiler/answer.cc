#include "compiler/answer.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/artifact/launch_list.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/codegen/compile.h"
#include "core/codegen/machine.h"
#include "core/export/cuda_header.h"
#include "core/export/header.h"
#include "core/export/link.h"
#include "core/op/workload.h"
#include "core/schedule/schedule.h"
#include "core/schedule/stored/stored_trace.h"
#include "core/search/space.h"
#include "core/target/compiler_flags.h"
#include "core/target/hexagon.h"
#include "core/target/host.h"

namespace kdyno {
namespace {

absl::StatusOr<Target> TargetOf(const v1::CompileRequest& request) {
  KDYNO_ASSIGN_OR_RETURN(Target target, Target::Parse(request.target()));
  if (target.kind().name == "cuda")
    return CompleteTarget(target, *Target::Parse("cuda -arch=sm_75"));
  if (IsHexagon(target)) return WithHexagonDefaults(target);
  for (const char* option : {"mtriple", "mcpu", "mattr"}) {
    if (target.options().contains(option)) return target;
  }
  return CompleteTarget(target, DetectHostTarget(1));
}

absl::StatusOr<std::string> EntryOf(const v1::CompileRequest& request) {
  const std::string& entry = request.entry();
  if (entry.empty()) return CompileOptions().entry;
  if (!absl::ascii_isdigit(entry[0]) &&
      std::ranges::all_of(entry, [](char c) { return absl::ascii_isalnum(c) || c == '_'; })) {
    return entry;
  }
  return absl::InvalidArgumentError(absl::StrCat("the entry '", entry, "' is not a C identifier"));
}

absl::StatusOr<Schedule> ScheduleOf(const v1::CompileRequest& request,
                                    const Computation& computation, const Target& target) {
  if (request.has_trace()) {
    KDYNO_ASSIGN_OR_RETURN(const Trace trace, FromMessage(request.trace()));
    return Schedule::Replay(computation, trace,
                            request.has_seed() ? std::optional(request.seed()) : std::nullopt);
  }
  return request.has_seed() ? SampleSchedule(computation, target, request.seed())
                            : DefaultSchedule(computation, target);
}

// For an export, its PTX.
absl::StatusOr<std::string> MakeForGpu(v1::Product product, const GpuProgram& program,
                                       const Target& target, const std::string& entry) {
  if (product == v1::PRODUCT_LOOPS) return ToString(program);
  return Compile(program, target,
                 {product == v1::PRODUCT_LLVM ? CodeFormat::kLlvm : CodeFormat::kAssembly, entry});
}

// For an export, its object.
absl::StatusOr<std::string> Make(v1::Product product, const Schedule& schedule,
                                 const Target& target, const std::string& entry) {
  if (product == v1::PRODUCT_STEPS) return ToString(schedule.trace());
  if (product == v1::PRODUCT_TRACE) return TraceToJson(schedule.trace());
  if (target.kind().name == "cuda") {
    KDYNO_ASSIGN_OR_RETURN(const Machine machine, Machine::Of(target));
    KDYNO_ASSIGN_OR_RETURN(const GpuProgram program, schedule.Lower(*machine.gpu));
    return MakeForGpu(product, program, target, entry);
  }
  KDYNO_ASSIGN_OR_RETURN(const Program program, schedule.Lower());
  if (product == v1::PRODUCT_LOOPS) return ToString(program);
  if (product == v1::PRODUCT_LLVM) return Compile(program, target, {CodeFormat::kLlvm, entry});
  if (product == v1::PRODUCT_ASSEMBLY) {
    return Compile(program, target, {CodeFormat::kAssembly, entry});
  }
  KDYNO_RET_CHECK(product == v1::PRODUCT_OBJECT || product == v1::PRODUCT_EXPORT);
  KDYNO_ASSIGN_OR_RETURN(std::string object,
                         Compile(program, target, {CodeFormat::kObject, entry}));
  if (IsHexagon(target) && product == v1::PRODUCT_OBJECT) return LinkHexagonProgram(object);
  return AddRuntime(std::move(object));
}

absl::StatusOr<v1::CompileResponse> TryToAnswer(const v1::CompileRequest& request) {
  if (!request.hexagon_object().empty()) {
    v1::CompileResponse linked;
    KDYNO_ASSIGN_OR_RETURN(*linked.mutable_product(), LinkHexagonProgram(request.hexagon_object()));
    return linked;
  }
  KDYNO_ASSIGN_OR_RETURN(const Workload workload, ParseWorkload(request.workload().spelling(),
                                                                request.workload().definition()));
  KDYNO_ASSIGN_OR_RETURN(const Target target, TargetOf(request));
  KDYNO_ASSIGN_OR_RETURN(const std::string entry, EntryOf(request));
  KDYNO_ASSIGN_OR_RETURN(const Schedule schedule,
                         ScheduleOf(request, workload.computation, target));
  KDYNO_ASSIGN_OR_RETURN(std::string product, Make(request.product(), schedule, target, entry));

  v1::CompileResponse response;
  response.set_target(target.ToJson());
  if (request.product() != v1::PRODUCT_EXPORT) {
    response.set_product(std::move(product));
    return response;
  }
  auto& files = *response.mutable_files();
  if (LaunchList::IsAtStartOf(product)) {
    KDYNO_ASSIGN_OR_RETURN(const LaunchList list, LaunchList::FromPtx(product));
    files[entry + ".h"] = CudaKernelHeader(workload, target, schedule.trace(), list, entry);
    files[entry + ".ptx"] = std::move(product);
    return response;
  }
  files[entry + ".h"] = KernelHeader(workload, target, schedule.trace(), entry);
  if (!IsHexagon(target)) {
    KDYNO_ASSIGN_OR_RETURN(files["lib" + entry + ".so"], LinkLibrary(product));
  }
  files[entry + ".o"] = std::move(product);
  return response;
}

}  // namespace

v1::CompileResponse Answer(const v1::CompileRequest& request) {
  absl::StatusOr<v1::CompileResponse> response = TryToAnswer(request);
  if (response.ok()) return *std::move(response);
  v1::CompileResponse refusal;
  refusal.set_error(ToValidUtf8(response.status().message()));
  return refusal;
}

}  // namespace kdyno
