#include "client/build/dynamic_section.h"

#include <elf.h>

#include <algorithm>
#include <cstdint>

#include "absl/strings/str_split.h"

namespace kdyno {
namespace {

// As much of the range as the file has.
std::string_view Slice(std::string_view file, uint64_t offset, uint64_t size) {
  return file.substr(std::min<uint64_t>(offset, file.size()), size);
}

// The whole records in `bytes`, which need not be aligned.
template <typename Record>
std::vector<Record> Records(std::string_view bytes) {
  std::vector<Record> records(bytes.size() / sizeof(Record));
  bytes.copy(reinterpret_cast<char*>(records.data()), records.size() * sizeof(Record));
  return records;
}

}  // namespace

DynamicSection ReadDynamicSection(std::string_view file) {
  const auto header = Records<Elf64_Ehdr>(Slice(file, 0, sizeof(Elf64_Ehdr)));
  if (header.empty() || !file.starts_with(ELFMAG) || file[EI_CLASS] != ELFCLASS64) return {};
  const auto sections =
      Records<Elf64_Shdr>(Slice(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr)));
  const auto dynamic = std::ranges::find(sections, Elf64_Word{SHT_DYNAMIC}, &Elf64_Shdr::sh_type);
  if (dynamic == sections.end() || dynamic->sh_link >= sections.size()) return {};
  const Elf64_Shdr& table = sections[dynamic->sh_link];
  const std::string_view strings = Slice(file, table.sh_offset, table.sh_size);

  DynamicSection section = {.machine = header[0].e_machine};
  for (const auto& entry : Records<Elf64_Dyn>(Slice(file, dynamic->sh_offset, dynamic->sh_size))) {
    std::string_view text = Slice(strings, entry.d_un.d_val, strings.size());
    text = text.substr(0, text.find('\0'));
    if (entry.d_tag == DT_SONAME) section.soname = text;
    if (entry.d_tag == DT_NEEDED) section.needed.emplace_back(text);
    if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH) {
      section.run_paths = absl::StrSplit(text, ':', absl::SkipEmpty());
    }
  }
  return section;
}

}  // namespace kdyno
