// What only the coordinator or only a worker parses.
#include <string>
#include <string_view>

#include "core/artifact/device_code.h"
#include "server/queue/ids.h"
#include "server/rpc/listen_address.h"
#include "tests/fuzz/fuzz_target.h"
#include "worker/cpu/loader/elf_file.h"
#include "worker/cpu/loader/symbols.h"

namespace kdyno::fuzz {
namespace {

const Registrar kId("id", [](std::string_view input) {
  const auto [batch_id, position] = ParseId(input);
  Require((position ? FutureId(batch_id, *position) : std::string(batch_id)) == input);
  return position.has_value();
});

const Registrar kListenAddress("listen_address", [](std::string_view input) {
  const auto address = ListenAddress::Parse(input);
  if (!address.ok()) return false;
  const ListenAddress again = ListenAddress::Parse(address->ToString()).value();
  Require(again.host == address->host && again.port == address->port);
  return true;
});

const Registrar kElfFile("elf_file",
                         [](std::string_view input) { return ClassifyElf(input).ok(); });

const Registrar kDeviceCode("device_code", [](std::string_view input) {
  return LooksLikeDeviceCode(input) && IsWholeDeviceCode(input);
});

const Registrar kEntryName("entry_name", [](std::string_view input) {
  Symbols symbols;
  for (const char* name : {"_Z6kernelPf", "_Z4gemmILi16ELj4EEvPf", "_Z4gemmILi32ELj4EEvPf"}) {
    symbols.Add({.name = name, .address = &symbols, .is_function = true, .is_global = true});
  }
  return symbols.FindFunction(input).value_or(nullptr) != nullptr;
});

}  // namespace
}  // namespace kdyno::fuzz
