#include "client/build/file_kind.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/artifact/tar_archive.h"
#include "core/artifact/tvm_cuda_module.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

constexpr FileLimit kSourceLimit = {64 << 20, "a source"};

// The section that holds a library's kernels, and the libraries through which it may reach a GPU.
constexpr std::string_view kCudaMarks[] = {".nv_fatbin", "libcuda.so", "libcudart.so", "libcublas"};

std::optional<FileKind> KindIfReadable(const fs::path& path) {
  if (!CheckKernelFile(path).ok()) return std::nullopt;
  return *KindOfFile(path);
}

std::optional<TvmCudaModule> CudaModuleIn(std::string_view bytes) {
  if (!LooksLikeTar(bytes)) return std::nullopt;
  const auto objects = ReadObjectsFromTar(bytes);
  if (!objects.ok()) return std::nullopt;
  return ReadTvmCudaModule(*objects).value_or(std::nullopt);
}

}  // namespace

absl::StatusOr<FileKind> KindOfFile(const fs::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().native());
  if (path.extension() == ".c") return FileKind::kC;
  for (const char* cxx : {".c", ".cc", ".cpp", ".cxx"}) {
    if (extension == cxx) return FileKind::kCxx;
  }
  if (extension == ".cu") return FileKind::kCuda;
  for (const char* code : {".ptx", ".cubin", ".fatbin"}) {
    if (extension == code) return FileKind::kDeviceCode;
  }
  const std::string name = absl::AsciiStrToLower(path.filename().native());
  if (extension == ".o" || extension == ".so" || extension == ".tar" ||
      absl::StrContains(name, ".so.") || name.ends_with(".tar.gz")) {
    return FileKind::kPrebuilt;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(path.native(),
                   " is not a kind of kernel that kdyno runs: give a .c, .cc, .cpp, .o or .so "
                   "file, a .cu, .ptx or .cubin file, or TVM's .tar"));
}

absl::Status CheckKernelFile(const fs::path& path) {
  if (std::error_code error; fs::is_directory(path, error)) {
    return absl::InvalidArgumentError(absl::StrCat(
        path.native(), " is a folder: name its kernels, as in ", (path / "*.c").native()));
  }
  if (access(path.c_str(), R_OK) != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        absl::ErrnoToStatus(errno, "cannot read " + path.native()).message(), "; check the path"));
  }
  // Opening a pipe can wait forever, and a source is read more than once.
  if (std::error_code error; !fs::is_regular_file(path, error)) {
    return absl::InvalidArgumentError(
        absl::StrCat(path.native(), " is a pipe or a device: save the kernel to a file"));
  }
  KDYNO_ASSIGN_OR_RETURN(const FileKind kind, KindOfFile(path));
  const bool is_built = kind == FileKind::kPrebuilt || kind == FileKind::kDeviceCode;
  return CheckFileSize(path, is_built ? kBuiltFileLimit : kSourceLimit);
}

bool MayNeedLaunch(const fs::path& path) {
  const FileKind kind = KindOfFile(path).value_or(FileKind::kPrebuilt);
  return kind == FileKind::kCuda || kind == FileKind::kDeviceCode;
}

bool UsesCuda(const fs::path& path) {
  if (KindIfReadable(path) != FileKind::kPrebuilt) return MayNeedLaunch(path);
  const std::string bytes = ReadFile(path).value_or("");
  if (LooksLikeTar(bytes)) return CudaModuleIn(bytes).has_value();
  return std::ranges::any_of(kCudaMarks, [&](auto mark) { return absl::StrContains(bytes, mark); });
}

bool NeedsCompiling(const fs::path& path) {
  const std::optional<FileKind> kind = KindIfReadable(path);
  if (kind == FileKind::kPrebuilt) return TvmCudaSource(path).has_value();
  return kind && kind != FileKind::kDeviceCode;
}

std::optional<std::string> TvmCudaSource(const fs::path& path) {
  if (KindIfReadable(path) != FileKind::kPrebuilt) return std::nullopt;
  std::optional<TvmCudaModule> module = CudaModuleIn(ReadFile(path).value_or(""));
  if (!module || module->format != TvmCudaModule::Format::kSource) return std::nullopt;
  return std::move(module->code);
}

}  // namespace kdyno
