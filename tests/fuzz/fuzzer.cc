// libFuzzer's entry. One program holds all targets, and $KDYNO_FUZZ_TARGET chooses among them.
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "absl/base/log_severity.h"
#include "absl/log/globals.h"
#include "absl/strings/string_view.h"
#include "tests/fuzz/fuzz_target.h"

namespace {

kdyno::fuzz::FuzzTarget chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const auto& targets = kdyno::fuzz::FuzzTargets();
  const auto found =
      targets.find(std::string(absl::NullSafeStringView(std::getenv("KDYNO_FUZZ_TARGET"))));
  if (found == targets.end()) {
    std::fputs("set KDYNO_FUZZ_TARGET to the name of a folder in tests/fuzz/seeds\n", stderr);
    std::exit(2);
  }
  chosen = found->second;
  // Protobuf logs each string that is not UTF-8.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
