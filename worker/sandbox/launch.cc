#include "worker/sandbox/launch.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/runner/result.h"
#include "core/runner/tensor_spec.h"

namespace kdyno {
namespace {

absl::Status Place(const std::filesystem::path& artifact, const std::filesystem::path& link,
                   Placing placing) {
  std::error_code error;
  if (!std::filesystem::exists(artifact, error)) {
    return absl::NotFoundError(absl::StrCat("the worker lacks the artifact ", artifact.string()));
  }
  if (placing == Placing::kLink) {
    std::filesystem::create_symlink(artifact, link, error);
  } else {
    std::filesystem::remove_all(link, error);
    std::filesystem::copy_file(artifact, link, error);
  }
  return error ? absl::ErrnoToStatus(error.value(), absl::StrCat("cannot create ", link.string()))
               : absl::OkStatus();
}

bool IsPlainFileName(std::string_view name) {
  return !name.empty() && name.size() < 200 && !name.starts_with('.') &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

}  // namespace

void DescribeArguments(const RunnerInput& input, const Arena& arena, SharedBlock& block) {
  block.argument_count = input.arguments_size();
  for (int i = 0; i < input.arguments_size(); ++i) {
    if (!input.arguments(i).has_scalar()) continue;
    const v1::Scalar& scalar = input.arguments(i).scalar();
    SandboxArgument& argument = block.arguments.at(i);
    argument = {.dtype = *ParseDtype(scalar.dtype())};
    argument.scalar_bits = *ParseScalar(argument.dtype, scalar.value());
  }
  for (size_t t = 0; const TensorSpec& tensor : TensorsOf(input)) {
    SandboxArgument& argument = block.arguments.at(tensor.argument);
    argument = {.is_tensor = true,
                .writable = tensor.writable(),
                .dtype = tensor.dtype,
                .place = arena.PlaceOf(t++),
                .rank = static_cast<int32_t>(tensor.shape.size())};
    std::ranges::copy(tensor.shape, argument.shape.begin());
  }
}

absl::Status PlaceKernel(const v1::Kernel& kernel, const std::filesystem::path& artifact_folder,
                         const std::filesystem::path& scratch_folder, Placing placing,
                         SharedBlock& block) {
  if (std::cmp_greater(kernel.libraries_size(), kMaxSandboxLibraries)) {
    return CandidateFailure(
        v1::STATUS_LOAD_ERROR,
        absl::StrCat("a kernel may have at most ", kMaxSandboxLibraries, " libraries"));
  }
  block.entry.Set(kernel.entry());
  block.library_count = 0;
  KDYNO_RETURN_IF_ERROR(
      Place(artifact_folder / kernel.artifact(), scratch_folder / kKernelLink, placing));
  if (!kernel.device_code().empty()) {
    KDYNO_RETURN_IF_ERROR(
        Place(artifact_folder / kernel.device_code(), scratch_folder / kDeviceCodeLink, placing));
  }

  std::set<std::string> taken = {std::filesystem::path(kKernelLink).filename()};
  for (const v1::Library& library : kernel.libraries()) {
    std::string name = IsPlainFileName(library.name()) ? library.name() : "library";
    while (!taken.insert(name).second) name += '_';
    KDYNO_RETURN_IF_ERROR(
        Place(artifact_folder / library.artifact(), scratch_folder / name, placing));
    block.libraries[block.library_count++].Set(name);
  }
  return absl::OkStatus();
}

}  // namespace kdyno
