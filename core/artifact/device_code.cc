#include "core/artifact/device_code.h"

#include <elf.h>

#include <cstdint>

#include "absl/strings/match.h"

namespace kdyno {
namespace {

constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";

template <typename Header>
Header HeaderOf(std::string_view bytes) {
  Header header = {};
  bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  return header;
}

}  // namespace

bool LooksLikeDeviceCode(std::string_view bytes) {
  if (bytes.starts_with(ELFMAG)) return HeaderOf<Elf64_Ehdr>(bytes).e_machine == EM_CUDA;
  const std::string_view text = bytes.substr(0, bytes.find('\0'));
  return bytes.starts_with(kFatbinMagic) ||
         (absl::StrContains(text, ".version") && absl::StrContains(text, ".target"));
}

bool IsWholeDeviceCode(std::string_view image) {
  if (image.starts_with(kFatbinMagic)) {
    struct FatbinHeader {
      uint32_t magic;
      uint16_t version;
      uint16_t size;
      uint64_t contents_size;
    };
    const auto header = HeaderOf<FatbinHeader>(image);
    return image.size() >= sizeof header && header.size <= image.size() &&
           header.contents_size <= image.size() - header.size;
  }
  if (!image.starts_with(ELFMAG)) return true;
  const auto header = HeaderOf<Elf64_Ehdr>(image);
  const auto fits = [&](uint64_t offset, uint64_t size) {
    return offset <= image.size() && size <= image.size() - offset;
  };
  return fits(0, sizeof header) && fits(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)) &&
         fits(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
}

}  // namespace kdyno
