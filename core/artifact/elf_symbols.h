#ifndef KDYNO_CORE_ARTIFACT_ELF_SYMBOLS_H_
#define KDYNO_CORE_ARTIFACT_ELF_SYMBOLS_H_

#include <optional>
#include <string_view>

namespace kdyno {

// The bytes of the data that a 64-bit relocatable object, of any machine, defines as `name`. Empty
// if it defines no such thing, or is damaged.
std::optional<std::string_view> FindElfData(std::string_view object, std::string_view name);

}  // namespace kdyno

#endif  // KDYNO_CORE_ARTIFACT_ELF_SYMBOLS_H_
