#include "client/build/dynamic_section.h"

#include <elf.h>

#include "absl/strings/str_split.h"
#include "core/artifact/elf_bytes.h"

namespace kdyno {
namespace {

DynamicSection ReadEntries(int machine, std::string_view entries, std::string_view strings) {
  DynamicSection section = {.machine = machine};
  for (size_t i = 0; i < entries.size() / sizeof(Elf64_Dyn); ++i) {
    const auto entry = RecordIn<Elf64_Dyn>(entries, i);
    const std::string_view text = StringIn(strings, entry.d_un.d_val);
    if (entry.d_tag == DT_SONAME) section.soname = text;
    if (entry.d_tag == DT_NEEDED) section.needed.emplace_back(text);
    if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH) {
      section.run_paths = absl::StrSplit(text, ':', absl::SkipEmpty());
    }
  }
  return section;
}

}  // namespace

DynamicSection ReadDynamicSection(std::string_view file) {
  const auto header = RecordIn<Elf64_Ehdr>(file, 0);
  if (!file.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64) return {};
  const std::string_view sections =
      Slice(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  const size_t count = sections.size() / sizeof(Elf64_Shdr);
  for (size_t i = 0; i < count; ++i) {
    const auto dynamic = RecordIn<Elf64_Shdr>(sections, i);
    if (dynamic.sh_type != SHT_DYNAMIC || dynamic.sh_link >= count) continue;
    const auto strings = RecordIn<Elf64_Shdr>(sections, dynamic.sh_link);
    return ReadEntries(header.e_machine, Slice(file, dynamic.sh_offset, dynamic.sh_size),
                       Slice(file, strings.sh_offset, strings.sh_size));
  }
  return {};
}

}  // namespace kdyno
