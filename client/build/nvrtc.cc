#include "client/build/nvrtc.h"

#include <dlfcn.h>
#include <nvrtc.h>

#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "client/build/cuda_toolkit.h"

// Every function that is called this way is in all of CUDA 12 and 13.
#define KDYNO_NVRTC(function) reinterpret_cast<decltype(&(function))>(dlsym(library_, #function))

namespace kdyno {

namespace fs = std::filesystem;

absl::StatusOr<Nvrtc> Nvrtc::Open() {
  std::vector<fs::path> folders;
  for (const fs::path& root : CudaRoots()) {
    folders.insert(folders.end(), {root / "lib64", root / "lib"});
  }
  folders.emplace_back();  // Wherever the dynamic linker looks.
  for (const fs::path& folder : folders) {
    for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12"}) {
      if (void* library = dlopen((folder / name).c_str(), RTLD_LAZY)) return Nvrtc(library);
    }
  }
  return absl::NotFoundError("cannot find libnvrtc.so.12 or libnvrtc.so.13");
}

Nvrtc::Nvrtc(void* library) : library_(library) {
  KDYNO_NVRTC(nvrtcVersion)(&major_, &minor_);
  Dl_info info = {};
  dladdr(dlsym(library_, "nvrtcVersion"), &info);
  std::error_code error;
  file_ = fs::canonical(info.dli_fname, error);
  // NVRTC asks for this by name, which fails unless its folder is on the linker's path.
  const std::string builtins = absl::StrCat("libnvrtc-builtins.so.", major_, ".", minor_);
  dlopen((file_.parent_path() / builtins).c_str(), RTLD_LAZY);
}

std::string Nvrtc::Version() const {
  return absl::StrCat("NVRTC ", major_, ".", minor_, " (", file_.filename().native(), ")");
}

std::vector<fs::path> Nvrtc::HeaderFolders() const {
  const fs::path root = file_.parent_path().parent_path();
  std::vector<fs::path> folders = {root / "include", root / "include/cccl"};
  // PyPI's CUDA 12 has a folder for each part.
  for (const char* part : {"cuda_runtime", "cuda_nvcc", "cuda_cccl"}) {
    folders.push_back(root.parent_path() / part / "include");
  }
  // Debian's has its headers among the system's.
  if (root == "/usr/lib") folders.emplace_back("/usr/include");
  std::error_code error;
  std::erase_if(folders, [&](const fs::path& folder) { return !fs::is_directory(folder, error); });
  return folders;
}

absl::StatusOr<Nvrtc::Output> Nvrtc::Compile(const std::string& source,
                                             std::vector<std::string> flags,
                                             const std::string& instance) const {
  for (const fs::path& folder : HeaderFolders()) flags.push_back("-I" + folder.native());
  // Its own cache would start the GPU's driver, and a hit has no word from ptxas.
  if (std::pair(major_, minor_) >= std::pair(12, 9)) flags.emplace_back("--no-cache");
  std::vector<const char*> words;
  words.reserve(flags.size());
  for (const std::string& flag : flags) words.push_back(flag.c_str());

  nvrtcProgram program;
  nvrtcResult result =
      KDYNO_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "nvrtc", 0, nullptr, nullptr);
  if (result != NVRTC_SUCCESS) return absl::InternalError(KDYNO_NVRTC(nvrtcGetErrorString)(result));
  const absl::Cleanup destroy = [&] { KDYNO_NVRTC(nvrtcDestroyProgram)(&program); };
  const auto fetch = [&](auto get_size, auto get_bytes) {
    size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, 0);
    if (size > 0) get_bytes(program, bytes.data());
    return bytes;
  };

  if (!instance.empty()) KDYNO_NVRTC(nvrtcAddNameExpression)(program, instance.c_str());
  result = KDYNO_NVRTC(nvrtcCompileProgram)(program, static_cast<int>(words.size()), words.data());
  Output output = {.log =
                       fetch(KDYNO_NVRTC(nvrtcGetProgramLogSize), KDYNO_NVRTC(nvrtcGetProgramLog))};
  std::erase(output.log, '\0');
  if (result != NVRTC_SUCCESS) {
    return absl::InvalidArgumentError(output.log.empty() ? KDYNO_NVRTC(nvrtcGetErrorString)(result)
                                                         : output.log);
  }
  output.cubin = fetch(KDYNO_NVRTC(nvrtcGetCUBINSize), KDYNO_NVRTC(nvrtcGetCUBIN));
  if (output.cubin.empty()) {
    return absl::InvalidArgumentError(
        "NVRTC made no machine code: name a real architecture, such as sm_80, and drop -dlto");
  }
  if (const char* symbol = nullptr;
      !instance.empty() &&
      KDYNO_NVRTC(nvrtcGetLoweredName)(program, instance.c_str(), &symbol) == NVRTC_SUCCESS) {
    output.symbol = symbol;
  }
  return output;
}

}  // namespace kdyno
