#include "core/artifact/elf_symbols.h"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace kdyno {
namespace {

// As much of that range as there is.
std::string_view Slice(std::string_view bytes, uint64_t offset, uint64_t size = UINT64_MAX) {
  return bytes.substr(std::min<uint64_t>(offset, bytes.size()), size);
}

// All zeros beyond the table's end.
template <typename Record>
Record RecordIn(std::string_view table, uint64_t index) {
  Record record = {};
  if (index < table.size() / sizeof record) {
    std::memcpy(&record, &table[index * sizeof record], sizeof record);
  }
  return record;
}

}  // namespace

std::optional<std::string_view> FindElfData(std::string_view object, std::string_view name) {
  const auto header = RecordIn<Elf64_Ehdr>(object, 0);
  if (!object.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_type != ET_REL) {
    return std::nullopt;
  }
  const std::string_view sections = Slice(object, header.e_shoff);
  const auto contents = [&](uint64_t index) {
    const auto section = RecordIn<Elf64_Shdr>(sections, index);
    return Slice(object, section.sh_offset, section.sh_size);
  };
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const auto section = RecordIn<Elf64_Shdr>(sections, i);
    if (section.sh_type != SHT_SYMTAB) continue;
    const std::string_view symbols = contents(i);
    for (size_t j = 0; j < symbols.size() / sizeof(Elf64_Sym); ++j) {
      const auto symbol = RecordIn<Elf64_Sym>(symbols, j);
      const std::string_view rest = Slice(contents(section.sh_link), symbol.st_name);
      if (symbol.st_shndx != SHN_UNDEF && rest.substr(0, rest.find('\0')) == name) {
        return Slice(contents(symbol.st_shndx), symbol.st_value, symbol.st_size);
      }
    }
  }
  return std::nullopt;
}

}  // namespace kdyno
