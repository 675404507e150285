// The services that TVM's generated code expects of its host: threads, workspace and errors. Its
// calls carry no context, so there is one runtime to a process.
#ifndef KDYNO_WORKER_CPU_LOADER_TVM_RUNTIME_H_
#define KDYNO_WORKER_CPU_LOADER_TVM_RUNTIME_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "worker/cpu/loader/symbols.h"

namespace kdyno {

// A value, as tvm-ffi passes it.
struct TvmAny {
  int32_t type;
  uint32_t zero;
  uint64_t value;
};

// Fills the pointer slots through which the code calls its host, and starts a pool of `threads`.
void ConnectTvmRuntime(const Symbols& symbols, int threads);

template <typename Function>
void FillTvmSlots(const Symbols& symbols, std::string_view name, Function* function) {
  for (const Symbol& symbol : symbols.all()) {
    if (symbol.name == name && !symbol.is_function)
      *static_cast<Function**>(symbol.address) = function;
  }
}

// A device that fills these slots again leaves the host's part to them.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" void* TVMBackendAllocWorkspace(int device_type, int device, uint64_t size, int code,
                                          int bits);
extern "C" int TVMBackendFreeWorkspace(int device_type, int device, void* memory);
// NOLINTEND(readability-identifier-naming)

// Stands in for the lookups by name with which TVM reaches other modules and vendor libraries.
int RefuseTvmLookup(void* module, const char* name, void** function);

// What the code last raised, as Kernel::LastError gives it.
absl::Status LastTvmError();

}  // namespace kdyno

#endif  // KDYNO_WORKER_CPU_LOADER_TVM_RUNTIME_H_
