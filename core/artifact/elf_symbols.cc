#include "core/artifact/elf_symbols.h"

#include <elf.h>

#include <cstdint>

#include "core/artifact/elf_bytes.h"

namespace kdyno {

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
      if (symbol.st_shndx != SHN_UNDEF &&
          StringIn(contents(section.sh_link), symbol.st_name) == name) {
        return Slice(contents(symbol.st_shndx), symbol.st_value, symbol.st_size);
      }
    }
  }
  return std::nullopt;
}

}  // namespace kdyno
