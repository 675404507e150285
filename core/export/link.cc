#include "core/export/link.h"

#include <elf.h>

#include <cstring>
#include <initializer_list>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/mutex.h"
#include "core/base/status_macros.h"
#include "core/export/runtime_files.h"
#include "core/hexagon/files.h"
#include "lld/Common/Driver.h"
#include "llvm/Support/ErrorHandling.h"

LLD_HAS_DRIVER(elf)

namespace kdyno {
namespace {

absl::StatusOr<RuntimeFiles> RuntimeOf(std::string_view object) {
  Elf64_Ehdr header = {};
  if (object.starts_with(ELFMAG) && object.size() >= sizeof header) {
    std::memcpy(&header, object.data(), sizeof header);
  }
  if (const RuntimeFiles* files = RuntimeFilesFor(header.e_machine)) return *files;
  return absl::InvalidArgumentError("kernels are linked only for x86-64 and AArch64 Linux");
}

std::string_view BytesOf(const EmbeddedFile& file) { return {file.bytes, file.size}; }

absl::StatusOr<std::string> Link(std::initializer_list<const char*> flags,
                                 std::initializer_list<std::string_view> inputs) {
  KDYNO_ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Create());
  std::vector<std::string> paths;
  for (const std::string_view input : inputs) {
    paths.push_back(folder.path() / absl::StrCat("input", paths.size()));
    KDYNO_RETURN_IF_ERROR(WriteFile(paths.back(), input));
  }
  const std::string output = folder.path() / "output";
  std::vector<const char*> arguments = {"ld.lld", "--threads=1", "-o", output.c_str()};
  arguments.insert(arguments.end(), flags);
  for (const std::string& path : paths) arguments.push_back(path.c_str());

  std::string errors;
  llvm::raw_string_ostream stream(errors);
  static Mutex mutex;
  const MutexLock lock(mutex);
  const lld::Result result = lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}});
  if (!result.canRunAgain) llvm::reportFatalInternalError(llvm::StringRef(errors));
  if (result.retCode == 0) return ReadFile(output);
  return absl::InternalError(absl::StrCat("cannot link: ", absl::StripAsciiWhitespace(errors)));
}

}  // namespace

absl::StatusOr<std::string> AddRuntime(std::string object) {
  if (!absl::StrContains(object, "kdyno_parallel_for")) return object;
  KDYNO_ASSIGN_OR_RETURN(const RuntimeFiles runtime, RuntimeOf(object));
  return Link({"--relocatable"}, {object, BytesOf(runtime.parallel_for)});
}

absl::StatusOr<std::string> LinkHexagonProgram(std::string_view object) {
  const auto bytes_of = [](const HexagonFile& file) { return BytesOf({file.bytes, file.size}); };
  // The first megabyte stays unmapped, for the sake of null pointers.
  return Link({"--static", "--image-base=0x100000", "--unresolved-symbols=ignore-all"},
              {object, bytes_of(kHexagonHarness), bytes_of(kHexagonLibrary)});
}

absl::StatusOr<std::string> LinkLibrary(std::string_view object) {
  KDYNO_ASSIGN_OR_RETURN(const RuntimeFiles runtime, RuntimeOf(object));
  return Link({"--shared", "--no-undefined", "-Bsymbolic", "--eh-frame-hdr", "-znow"},
              {object, BytesOf(runtime.c_library)});
}

}  // namespace kdyno
