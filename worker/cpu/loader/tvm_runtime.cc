#include "worker/cpu/loader/tvm_runtime.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/mutex.h"
#include "worker/cpu/loader/thread_pool.h"

namespace kdyno {
namespace {

ThreadPool* pool = nullptr;

Mutex error_mutex;
absl::Status last_error ABSL_GUARDED_BY(error_mutex) =
    absl::AbortedError("it returned an error, and gave no cause");

void Raise(std::string_view kind, std::string_view message) {
  // These are what the checks at the start of a TVM function raise.
  const bool about_arguments =
      kind == "TypeError" || kind == "ValueError" || message.starts_with("Assert fail");
  const MutexLock lock(error_mutex);
  last_error = about_arguments
                   ? absl::InvalidArgumentError(absl::StrCat("it refuses the arguments: ", message))
                   : absl::AbortedError(absl::StrCat("it raised ", kind, ": ", message));
}

// Workspace is asked for inside the timed region, so blocks are kept and reused.
struct WorkspaceBlock {
  void* memory;
  uint64_t size;
  bool in_use;
};

thread_local std::vector<WorkspaceBlock> workspace;

}  // namespace

// An object finds these by name, or through the slot of that name with "__" before it.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int TVMBackendParallelLaunch(ThreadPool::Task task, void* data, int tasks) {
  return pool->Launch(task, data, tasks);
}

int TVMBackendParallelBarrier(int /*index*/, ThreadPool::Team* team) {
  if (ThreadPool::Barrier(team) == 0) return 0;
  Raise("RuntimeError", "its barrier needs a thread for each task: raise --threads");
  return -1;
}

void* TVMBackendAllocWorkspace(int /*device_type*/, int /*device*/, uint64_t size, int /*code*/,
                               int /*bits*/) {
  WorkspaceBlock* best = nullptr;
  for (WorkspaceBlock& block : workspace) {
    if (!block.in_use && block.size >= size && (best == nullptr || block.size < best->size))
      best = &block;
  }
  if (best == nullptr) {
    void* memory;
    if (posix_memalign(&memory, 64, std::max<uint64_t>(size, 1)) != 0) {
      Raise("MemoryError", absl::StrCat("cannot allocate a workspace of ", size, " bytes"));
      return nullptr;
    }
    best = &workspace.emplace_back(memory, size);
  }
  best->in_use = true;
  return best->memory;
}

int TVMBackendFreeWorkspace(int /*device_type*/, int /*device*/, void* memory) {
  const auto block = std::ranges::find(workspace, memory, &WorkspaceBlock::memory);
  if (block == workspace.end()) {
    Raise("RuntimeError", "it freed a workspace that this thread did not allocate");
    return -1;
  }
  block->in_use = false;
  return 0;
}

void TVMFFIErrorSetRaisedFromCStr(const char* kind, const char* message) { Raise(kind, message); }

void TVMFFIErrorSetRaisedFromCStrParts(const char* kind, const char** parts, int32_t count) {
  std::string message;
  for (const char* part : std::span(parts, count)) message += part != nullptr ? part : "";
  Raise(kind, message);
}

void TVMAPISetLastError(const char* message) { Raise("an error", message); }

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

int RefuseTvmLookup(void* /*module*/, const char* name, void** /*function*/) {
  Raise("RuntimeError",
        absl::StrCat("it calls TVM's function '", name, "', which only TVM's own runtime has"));
  return -1;
}

void ConnectTvmRuntime(const Symbols& symbols, int threads) {
  FillTvmSlots(symbols, "__TVMBackendParallelLaunch", TVMBackendParallelLaunch);
  FillTvmSlots(symbols, "__TVMBackendParallelBarrier", TVMBackendParallelBarrier);
  FillTvmSlots(symbols, "__TVMBackendAllocWorkspace", TVMBackendAllocWorkspace);
  FillTvmSlots(symbols, "__TVMBackendFreeWorkspace", TVMBackendFreeWorkspace);
  FillTvmSlots(symbols, "__TVMFFIErrorSetRaisedFromCStr", TVMFFIErrorSetRaisedFromCStr);
  FillTvmSlots(symbols, "__TVMAPISetLastError", TVMAPISetLastError);
  FillTvmSlots(symbols, "__TVMFFIEnvModLookupFromImports", RefuseTvmLookup);
  FillTvmSlots(symbols, "__TVMBackendGetFuncFromEnv", RefuseTvmLookup);
  if (pool == nullptr) pool = new ThreadPool(threads);
}

absl::Status LastTvmError() {
  const MutexLock lock(error_mutex);
  return last_error;
}

}  // namespace kdyno
