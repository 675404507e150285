// What compilers write: archives, objects, libraries and logs.
#include <string>
#include <string_view>

#include "client/build/depfile.h"
#include "client/build/dynamic_section.h"
#include "client/build/ptxas_log.h"
#include "core/artifact/elf_symbols.h"
#include "core/artifact/launch_list.h"
#include "core/artifact/tar_archive.h"
#include "core/artifact/tvm_cuda_module.h"
#include "tests/fuzz/fuzz_target.h"

namespace kdyno::fuzz {
namespace {

const Registrar kArchive("archive", [](std::string_view input) {
  return LooksLikeTar(input) && ReadObjectsFromTar(input).ok();
});

const Registrar kElfSymbols("elf_symbols", [](std::string_view input) {
  const auto data = FindElfData(input, "table");
  if (!data) return false;
  Require(data->begin() >= input.begin() && data->end() <= input.end());
  return true;
});

const Registrar kElfDynamic("elf_dynamic", [](std::string_view input) {
  return !ReadDynamicSection(input).soname.empty();
});

const Registrar kTvmModule("tvm_module", [](std::string_view input) {
  const std::string object(input);
  const auto module = ReadTvmCudaModule({&object, 1});
  return module.ok() && module->has_value();
});

const Registrar kLaunchList("launch_list", [](std::string_view input) {
  const auto list = LaunchList::FromPtx(input);
  if (!list.ok()) return false;
  Require(LaunchList::IsAtStartOf(input));
  Require(LaunchList::FromPtx(list->ToPtx()) == list);
  return true;
});

const Registrar kPtxasLog("ptxas_log", [](std::string_view input) {
  const size_t matches = KernelsInLog(input, "gemm<16>").size();
  Require(matches <= KernelsInLog(input).size());
  return matches > 0;
});

const Registrar kDepfile("depfile",
                         [](std::string_view input) { return !ParseDepfile(input).empty(); });

}  // namespace
}  // namespace kdyno::fuzz
