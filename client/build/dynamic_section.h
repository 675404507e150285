#ifndef KDYNO_CLIENT_BUILD_DYNAMIC_SECTION_H_
#define KDYNO_CLIENT_BUILD_DYNAMIC_SECTION_H_

#include <string>
#include <string_view>
#include <vector>

namespace kdyno {

// What a shared library tells the dynamic linker.
struct DynamicSection {
  int machine = 0;  // ELF's number for it.
  std::string soname;
  std::vector<std::string> needed;
  std::vector<std::string> run_paths;  // With $ORIGIN as written.
};

// Empty for anything but a sound 64-bit ELF library. The worker says what is wrong with the rest.
DynamicSection ReadDynamicSection(std::string_view file);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_DYNAMIC_SECTION_H_
