#include "worker/cuda/sandbox/library_kernel.h"

#include <dlfcn.h>

#include <utility>

#include "absl/strings/str_cat.h"

namespace kdyno {
namespace {

// The library's own copy of CUDA's runtime, which is linked into it or loaded with it. The
// functions are null if it has none, or was stripped of their names.
struct Runtime {
  int (*get_last_error)();
  const char* (*get_error_string)(int);
};

template <typename Function>
void Find(const char* name, const char* path, const Symbols& symbols, Function*& function) {
  void* library = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
  void* address = library != nullptr ? dlsym(library, name) : nullptr;
  for (const Symbol& symbol : symbols.all()) {
    if (symbol.name == name) address = symbol.address;
  }
  function = reinterpret_cast<Function*>(address);
}

class LibraryKernel final : public GpuKernel {
 public:
  LibraryKernel(std::unique_ptr<Kernel> entry, Runtime runtime)
      : entry_(std::move(entry)), runtime_(runtime) {}

  absl::Status Call() override {
    if (!entry_->Call()) return entry_->LastError();
    if (runtime_.get_last_error == nullptr || runtime_.get_error_string == nullptr)
      return absl::OkStatus();
    const int error = runtime_.get_last_error();
    if (error == 0) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("it left an error in CUDA's runtime: ", runtime_.get_error_string(error),
                     ". If it expects that one, clear it with cudaGetLastError"));
  }

  Stopwatch::Streams streams() const override { return Stopwatch::Streams::kAll; }

 private:
  const std::unique_ptr<Kernel> entry_;
  const Runtime runtime_;
};

}  // namespace

std::unique_ptr<GpuKernel> BindLibraryKernel(std::unique_ptr<Kernel> entry, const char* path,
                                             const Symbols& symbols) {
  Runtime runtime;
  Find("cudaGetLastError", path, symbols, runtime.get_last_error);
  Find("cudaGetErrorString", path, symbols, runtime.get_error_string);
  return std::make_unique<LibraryKernel>(std::move(entry), runtime);
}

}  // namespace kdyno
