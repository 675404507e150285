#include "worker/cuda/sandbox/module.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/artifact/device_code.h"
#include "core/base/status_macros.h"
#include "worker/cpu/loader/symbols.h"

namespace kdyno {
namespace {

std::string RemedyFor(CUresult result, int architecture) {
  switch (result) {
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
      return absl::StrCat("; build it for sm_", architecture);
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return "; its PTX is newer than the worker's driver, so send a cubin";
    default:
      return "";
  }
}

// An error that a kernel's own code or launch explains.
absl::Status AsRefusal(const absl::Status& status, std::string_view detail = "") {
  if (!absl::IsInternal(status)) return status;
  return absl::InvalidArgumentError(absl::StrCat(status.message(), detail));
}

}  // namespace

absl::StatusOr<Function> Function::Create(const Context& context, CUfunction handle) {
  Function function(context, handle);
  for (const auto& [value, attribute] :
       {std::pair(&function.registers_, CU_FUNC_ATTRIBUTE_NUM_REGS),
        {&function.static_shared_bytes_, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES},
        {&function.local_bytes_, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES},
        {&function.most_threads_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
        {&function.most_dynamic_bytes_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES}}) {
    KDYNO_CUDA(context.driver(), cuFuncGetAttribute, value, attribute, handle);
  }
  return function;
}

absl::Status Function::RequireParameters(std::span<const size_t> sizes) const {
  const Driver& driver = context_->driver();
  if (driver.cuFuncGetParamInfo == nullptr) return absl::OkStatus();
  std::vector<size_t> taken;
  CUresult result = CUDA_SUCCESS;
  for (size_t offset, size;
       (result = driver.cuFuncGetParamInfo(handle_, taken.size(), &offset, &size)) == CUDA_SUCCESS;)
    taken.push_back(size);
  // That is the answer for an index past the last.
  if (result != CUDA_ERROR_INVALID_VALUE) return absl::OkStatus();
  if (taken.size() != sizes.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("it takes ", taken.size(), " arguments, and was given ", sizes.size()));
  }
  const auto [wanted, given] = std::ranges::mismatch(taken, sizes);
  if (wanted == taken.end()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "its argument ", wanted - taken.begin(), " has ", *wanted, " bytes, and was given ", *given,
      ": check the order of the arguments, and each scalar's dtype"));
}

absl::Status Function::MakeRoom(const LaunchShape& shape) {
  const int64_t threads = int64_t{shape.block[0]} * shape.block[1] * shape.block[2];
  if (threads > most_threads_) {
    return absl::InvalidArgumentError(
        absl::StrCat("a block of ", threads, " threads is too large: with ", registers_,
                     " registers each and its launch bounds, it can have ", most_threads_));
  }
  if (std::cmp_less_equal(shape.shared_bytes, most_dynamic_bytes_)) return absl::OkStatus();
  const int most = context_->traits().most_shared_bytes;
  if (std::cmp_greater(shape.shared_bytes, most - static_shared_bytes_)) {
    return absl::InvalidArgumentError(
        absl::StrCat("it needs ", shape.shared_bytes, " bytes of dynamic shared memory and ",
                     static_shared_bytes_, " of static, and a block can have ", most, " in all"));
  }
  // Beyond 48 KiB in all, a kernel must ask.
  const int bytes = static_cast<int>(shape.shared_bytes);
  KDYNO_CUDA(context_->driver(), cuFuncSetAttribute, handle_,
             CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
  most_dynamic_bytes_ = bytes;
  return absl::OkStatus();
}

absl::Status Function::Launch(const LaunchShape& shape, const LaunchExtras& extras,
                              std::span<const uint64_t> words, KernelResources& most) {
  most = {.known = true,
          .registers = std::max(most.registers, registers_),
          .shared_bytes =
              std::max(most.shared_bytes, int64_t{static_shared_bytes_} + shape.shared_bytes),
          .local_bytes = std::max<int64_t>(most.local_bytes, local_bytes_)};
  KDYNO_RETURN_IF_ERROR(AsRefusal(MakeRoom(shape)));

  // Where RequireParameters cannot tell, the driver may read more of them than were given.
  static constexpr uint64_t kZero = 0;
  parameters_.resize(std::max(kMaxSandboxArguments, words.size()), const_cast<uint64_t*>(&kZero));
  for (size_t i = 0; i < words.size(); ++i) parameters_[i] = const_cast<uint64_t*>(&words[i]);

  std::array<CUlaunchAttribute, 2> attributes = {};
  CUlaunchConfig config = {
      shape.grid[0],  shape.grid[1],      shape.grid[2], shape.block[0],    shape.block[1],
      shape.block[2], shape.shared_bytes, nullptr,       attributes.data(), 0};
  if (extras.cooperative) {
    CUlaunchAttribute& attribute = attributes[config.numAttrs++];
    attribute.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attribute.value.cooperative = 1;
  }
  if (extras.cluster != LaunchExtras().cluster) {
    CUlaunchAttribute& attribute = attributes[config.numAttrs++];
    attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attribute.value.clusterDim = {extras.cluster[0], extras.cluster[1], extras.cluster[2]};
  }
  if (config.numAttrs == 0) config.attrs = nullptr;
  const Driver& driver = context_->driver();
  const CUresult result = driver.cuLaunchKernelEx(&config, handle_, parameters_.data(), nullptr);
  if (result == CUDA_SUCCESS) [[likely]]
    return absl::OkStatus();
  return AsRefusal(
      driver.Check(result, absl::StrCat("cannot launch a grid of ", absl::StrJoin(shape.grid, ","),
                                        " with blocks of ", absl::StrJoin(shape.block, ","))));
}

absl::StatusOr<std::unique_ptr<Module>> Module::Load(const Context& context, std::string image) {
  if (!LooksLikeDeviceCode(image) || !IsWholeDeviceCode(image)) {
    return absl::InvalidArgumentError(
        "the file is damaged, or of another kind: a launch needs PTX, a cubin or a fatbin");
  }
  std::unique_ptr<Module> module(new Module(context, std::move(image)));
  std::array<char, 1024> log = {};
  std::array<CUjit_option, 2> options = {CU_JIT_ERROR_LOG_BUFFER,
                                         CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a number is passed as the pointer itself.
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  const Driver& driver = context.driver();
  CUmodule handle = nullptr;
  const CUresult result = driver.cuModuleLoadDataEx(&handle, module->image_.c_str(), options.size(),
                                                    options.data(), values.data());
  KDYNO_RETURN_IF_ERROR(AsRefusal(driver.Check(result, "the driver refuses its code"),
                                  absl::StrCat(RemedyFor(result, context.traits().architecture),
                                               log[0] != '\0' ? "\n" : "", log.data())));
  module->handle_ = handle;
  return module;
}

Module::~Module() {
  if (handle_ != nullptr) context_.driver().cuModuleUnload(handle_);
}

CUfunction Module::FindSymbol(const std::string& symbol) const {
  CUfunction function = nullptr;
  const CUresult result = context_.driver().cuModuleGetFunction(&function, handle_, symbol.c_str());
  return result == CUDA_SUCCESS ? function : nullptr;
}

std::vector<std::string> Module::ListSymbols() const {
  const Driver& driver = context_.driver();
  std::set<std::string> symbols;
  if (unsigned count = 0; driver.cuModuleEnumerateFunctions != nullptr &&
                          driver.cuModuleGetFunctionCount(&count, handle_) == CUDA_SUCCESS) {
    std::vector<CUfunction> functions(count);
    if (driver.cuModuleEnumerateFunctions(functions.data(), count, handle_) != CUDA_SUCCESS)
      functions.clear();
    for (CUfunction function : functions) {
      if (const char* name = nullptr; driver.cuFuncGetName(&name, function) == CUDA_SUCCESS)
        symbols.insert(name);
    }
  }
  if (!symbols.empty()) return {symbols.begin(), symbols.end()};

  // A driver before 12.4 cannot list them, but knows which of the names in the image are its own.
  for (const std::string_view marker : {".entry ", ".text."}) {
    for (size_t at = 0; (at = image_.find(marker, at)) != std::string::npos;) {
      const size_t start = at += marker.size();
      while (absl::ascii_isalnum(image_[at]) || image_[at] == '_' || image_[at] == '$') ++at;
      if (std::string name = image_.substr(start, at - start); FindSymbol(name) != nullptr)
        symbols.insert(std::move(name));
    }
  }
  return {symbols.begin(), symbols.end()};
}

absl::StatusOr<Function> Module::Find(const std::string& name) const {
  if (CUfunction exact = FindSymbol(name)) return Function::Create(context_, exact);
  std::vector<std::string> names = ListSymbols();
  Symbols symbols;
  for (std::string& symbol : names)
    symbols.Add({.name = symbol, .address = &symbol, .is_function = true, .is_global = true});
  KDYNO_ASSIGN_OR_RETURN(const void* symbol, symbols.FindFunction(name));
  if (symbol == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("it has no __global__ function '", name,
                     "': choose one with --entry. Its functions: ", symbols.ListFunctions()));
  }
  const Driver& driver = context_.driver();
  CUfunction function = nullptr;
  KDYNO_RETURN_IF_ERROR(AsRefusal(
      driver.Check(driver.cuModuleGetFunction(&function, handle_,
                                              static_cast<const std::string*>(symbol)->c_str()),
                   "the driver refuses its code")));
  return Function::Create(context_, function);
}

}  // namespace kdyno
