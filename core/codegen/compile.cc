#include "core/codegen/compile.h"

#include <algorithm>
#include <memory>
#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/artifact/launch_list.h"
#include "core/base/status_macros.h"
#include "core/codegen/backend.h"
#include "core/codegen/check.h"
#include "core/codegen/gpu_statements.h"
#include "core/codegen/machine.h"
#include "core/codegen/pipeline.h"
#include "core/codegen/statements.h"
#include "llvm/IR/Module.h"

namespace kdyno {
namespace {

constexpr std::string_view kCalled[] = {
    "abort", "free", "malloc", "memcpy", "memmove", "memset", codegen::kParallelFor};

absl::Status CheckEntry(std::string_view entry) {
  const auto fits = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  if (entry.empty() || absl::ascii_isdigit(entry[0]) || !std::ranges::all_of(entry, fits)) {
    return absl::InvalidArgumentError(absl::StrCat("the entry '", entry, "' is not a name in C"));
  }
  if (absl::c_linear_search(kCalled, entry)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the entry cannot be named '", entry, "', which a kernel may call"));
  }
  return absl::OkStatus();
}

std::unique_ptr<codegen::Backend> BackendFor(const Machine& machine) {
  if (machine.hvx) return codegen::MakeHexagonBackend(machine);
  return machine.processor.architecture == "x86_64" ? codegen::MakeX86Backend(machine)
                                                    : codegen::MakeAarch64Backend(machine);
}

LaunchList LaunchesOf(const GpuProgram& program, const std::string& entry) {
  LaunchList list = {.workspace_bytes = program.workspace.bytes};
  for (const GpuLaunch& launch : program.launches) {
    list.launches.push_back(
        {program.launches.size() == 1 ? entry : absl::StrCat(entry, "_", list.launches.size()),
         launch.blocks, launch.threads, launch.shared.bytes});
  }
  return list;
}

// `emit` adds the functions.
absl::StatusOr<std::string> Generate(const Machine& machine, const CompileOptions& options,
                                     absl::FunctionRef<void(llvm::Module&)> emit) {
  KDYNO_RETURN_IF_ERROR(CheckEntry(options.entry));
  KDYNO_ASSIGN_OR_RETURN(llvm::TargetMachine* const generator, codegen::TargetMachineFor(machine));

  llvm::LLVMContext context;
  context.setDiscardValueNames(options.format == CodeFormat::kObject);
  llvm::Module module(options.entry, context);
  module.setTargetTriple(generator->getTargetTriple());
  module.setDataLayout(generator->createDataLayout());
  emit(module);
  // So that the IR says all that another tool needs to compile it alike.
  for (llvm::Function& function : module.getFunctionDefs()) {
    function.addFnAttr("target-cpu", generator->getTargetCPU());
    function.addFnAttr("target-features", generator->getTargetFeatureString());
  }
  return codegen::RunPipeline(module, *generator, options.format);
}

}  // namespace

absl::StatusOr<std::string> Compile(const Program& program, const Target& target,
                                    const CompileOptions& options) {
  KDYNO_ASSIGN_OR_RETURN(const Machine machine, Machine::Of(target));
  if (machine.gpu) return absl::InvalidArgumentError("the schedule was not lowered for a GPU");
  const std::unique_ptr<codegen::Backend> backend = BackendFor(machine);
  KDYNO_RETURN_IF_ERROR(codegen::CheckProgram(program, *backend));
  return Generate(machine, options, [&](llvm::Module& module) {
    codegen::EmitProgram(program, *backend, options.entry, module);
  });
}

absl::StatusOr<std::string> Compile(const GpuProgram& program, const Target& target,
                                    const CompileOptions& options) {
  KDYNO_ASSIGN_OR_RETURN(const Machine machine, Machine::Of(target));
  if (!machine.gpu) return absl::InvalidArgumentError("the schedule was lowered for a GPU");
  const std::unique_ptr<codegen::Backend> backend = codegen::MakeNvptxBackend(machine);
  KDYNO_RETURN_IF_ERROR(codegen::CheckProgram(program, *backend));
  if (options.entry == "_" || options.entry == "WARP_SZ") {
    return absl::InvalidArgumentError(
        absl::StrCat("the entry cannot be named '", options.entry, "' in PTX"));
  }
  const LaunchList list = LaunchesOf(program, options.entry);
  const auto emit = [&](llvm::Module& module) {
    for (size_t i = 0; i < program.launches.size(); ++i) {
      codegen::EmitLaunch(program, program.launches[i], *backend, list.launches[i].entry, module);
    }
  };
  if (options.format == CodeFormat::kLlvm) return Generate(machine, options, emit);
  KDYNO_ASSIGN_OR_RETURN(const std::string ptx,
                         Generate(machine, {CodeFormat::kAssembly, options.entry}, emit));
  return list.ToPtx() + ptx;
}

}  // namespace kdyno
