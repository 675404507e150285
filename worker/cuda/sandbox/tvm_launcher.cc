#include "worker/cuda/sandbox/tvm_launcher.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/status_macros.h"
#include "worker/cpu/loader/tvm_runtime.h"
#include "worker/cuda/sandbox/device_memory.h"
#include "worker/cuda/sandbox/module.h"

namespace kdyno {
namespace {

// What the host code gets for a name.
using Callable = std::function<absl::Status(std::span<const TvmAny>)>;

// The host passes every number in 64 bits.
uint64_t Narrow(const TvmAny& value, DLDataType type) {
  if (type.code != kDLFloat && type.code != kDLBfloat) return value.value;
  const Dtype dtype = type.code == kDLBfloat ? Dtype::kBf16
                      : type.bits == 16      ? Dtype::kF16
                      : type.bits == 32      ? Dtype::kF32
                                             : Dtype::kF64;
  const auto real = std::bit_cast<double>(value.value);
  uint64_t word = 0;
  EncodeElements(dtype, {&real, 1}, &word);
  return word;
}

// Where the value of a launch tag goes, or null.
uint32_t* PlaceOf(std::string_view tag, LaunchShape& shape, LaunchExtras& extras) {
  if (tag.ends_with(".use_dyn_shared_memory")) return &shape.shared_bytes;
  for (const auto& [prefix, extents] :
       {std::pair<std::string_view, uint32_t*>("blockIdx.", shape.grid.data()),
        {"threadIdx.", shape.block.data()},
        {"clusterCtaIdx.", extras.cluster.data()}}) {
    if (absl::ConsumePrefix(&tag, prefix) && (tag == "x" || tag == "y" || tag == "z"))
      return &extents[tag[0] - 'x'];
  }
  return nullptr;
}

absl::Status Launch(const TvmCudaKernel& kernel, Function& function, std::span<const TvmAny> values,
                    KernelResources& most) {
  const auto too_few = [&] {
    return absl::InvalidArgumentError(
        absl::StrCat("its host code passes too few values to ", kernel.name));
  };
  if (values.size() < kernel.argument_types.size()) return too_few();
  std::vector<uint64_t> words;
  words.reserve(kernel.argument_types.size());
  for (const DLDataType type : kernel.argument_types)
    words.push_back(Narrow(values[words.size()], type));

  LaunchShape shape;
  LaunchExtras extras;
  size_t next = words.size();
  for (const std::string& tag : kernel.launch_tags) {
    if (uint32_t* place = PlaceOf(tag, shape, extras)) {
      if (next == values.size()) return too_few();
      *place = std::min<uint64_t>(values[next++].value, UINT32_MAX);
    } else if (tag.ends_with(".use_cooperative_launch")) {
      extras.cooperative = true;
    } else if (!tag.ends_with("_dependent_launch")) {  // Which only allows an overlap.
      return absl::InvalidArgumentError(absl::StrCat(kernel.name, " has the launch tag '", tag,
                                                     "', which only TVM's own runtime knows"));
    }
  }
  if (std::ranges::count(shape.grid, 0) > 0) return absl::OkStatus();  // For an empty tensor.
  return WithContext(function.Launch(shape, extras, words, most), kernel.name);
}

class TvmLauncher final : public GpuKernel {
 public:
  TvmLauncher(const Context& context, std::unique_ptr<Kernel> host)
      : context_(context), host_(std::move(host)) {}

  absl::Status Connect(TvmCudaModule module, const Symbols& symbols) {
    KDYNO_ASSIGN_OR_RETURN(module_, Module::Load(context_, std::move(module.code)));
    callables_["__tvm_set_device"] = [](auto) { return absl::OkStatus(); };
    for (const TvmCudaKernel& kernel : module.kernels) {
      if (kernel.takes_tensor_map) {
        return absl::InvalidArgumentError(
            absl::StrCat(kernel.name, " takes a tensor map, which only TVM's own runtime makes"));
      }
      KDYNO_ASSIGN_OR_RETURN(Function function, module_->Find(kernel.name));
      callables_[kernel.name] = [this, kernel, function](std::span<const TvmAny> values) mutable {
        return Launch(kernel, function, values, resources_);
      };
    }
    FillTvmSlots(symbols, "__TVMFFIHandleInitOnce", InitOnce);
    FillTvmSlots(symbols, "__TVMFFIEnvModLookupFromImports", LookUp);
    FillTvmSlots(symbols, "__TVMFFIFunctionCall", Invoke);
    FillTvmSlots(symbols, "__TVMBackendAllocWorkspace", Allocate);
    FillTvmSlots(symbols, "__TVMBackendFreeWorkspace", Free);
    return absl::OkStatus();
  }

  absl::Status Call() override {
    calling = this;
    if (host_->Call()) return absl::OkStatus();
    return error_.ok() ? host_->LastError() : error_;
  }

  KernelResources resources() const override { return resources_; }

 private:
  struct Workspace {
    std::unique_ptr<DeviceMemory> memory;
    bool in_use = false;
  };

  static int Answer(absl::Status status) {
    if (status.ok()) return 0;
    calling->error_ = std::move(status);
    return -1;
  }

  static int InitOnce(void** handle, int (*init)(void**)) {
    return *handle != nullptr ? 0 : init(handle);
  }

  static int LookUp(void* /*library*/, const char* name, void** handle) {
    const auto found = calling->callables_.find(name);
    if (found == calling->callables_.end()) return RefuseTvmLookup(nullptr, name, handle);
    *handle = &found->second;
    return 0;
  }

  static int Invoke(void* handle, const TvmAny* values, int32_t count, TvmAny* /*result*/) {
    return Answer((*static_cast<Callable*>(handle))(std::span(values, count)));
  }

  static void* Allocate(int device_type, int device, uint64_t size, int code, int bits) {
    if (device_type != kDLCUDA)
      return TVMBackendAllocWorkspace(device_type, device, size, code, bits);
    const absl::StatusOr<CUdeviceptr> address = calling->TakeWorkspace(size);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return Answer(address.status()) == 0 ? reinterpret_cast<void*>(*address) : nullptr;
  }

  static int Free(int device_type, int device, void* memory) {
    if (device_type != kDLCUDA) return TVMBackendFreeWorkspace(device_type, device, memory);
    for (Workspace& workspace : calling->workspaces_) {
      if (workspace.memory->address() == reinterpret_cast<CUdeviceptr>(memory))
        workspace.in_use = false;
    }
    return 0;
  }

  // Every call asks alike, so only the first, untimed one allocates.
  absl::StatusOr<CUdeviceptr> TakeWorkspace(uint64_t size) {
    auto workspace = std::ranges::find_if(workspaces_, [&](const Workspace& other) {
      return !other.in_use && other.memory->size() >= size;
    });
    if (workspace == workspaces_.end()) {
      KDYNO_ASSIGN_OR_RETURN(std::unique_ptr<DeviceMemory> memory,
                             DeviceMemory::Allocate(context_, size));
      // It may still hold what the last candidate computed from the same inputs.
      KDYNO_RETURN_IF_ERROR(context_.Fill(memory->address(), ~uint64_t{0}, memory->size()));
      workspace = workspaces_.insert(workspace, {std::move(memory)});
    }
    workspace->in_use = true;
    return workspace->memory->address();
  }

  // The calls of TVM's code carry no context.
  static inline TvmLauncher* calling = nullptr;

  const Context& context_;
  const std::unique_ptr<Kernel> host_;
  std::unique_ptr<Module> module_;
  std::map<std::string, Callable, std::less<>> callables_;
  std::vector<Workspace> workspaces_;
  KernelResources resources_;
  absl::Status error_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GpuKernel>> ConnectTvmLauncher(const Context& context,
                                                              TvmCudaModule module,
                                                              std::unique_ptr<Kernel> host,
                                                              const Symbols& symbols) {
  auto launcher = std::make_unique<TvmLauncher>(context, std::move(host));
  KDYNO_RETURN_IF_ERROR(launcher->Connect(std::move(module), symbols));
  return launcher;
}

}  // namespace kdyno
