#ifndef KDYNO_CLIENT_CLI_COMMANDS_CODE_FORMAT_H_
#define KDYNO_CLIENT_CLI_COMMANDS_CODE_FORMAT_H_

#include <optional>
#include <string_view>

#include "kdyno/v1/compiler.pb.h"

namespace kdyno {

// The values of --format that emit and best share.
inline constexpr char kCodeFormats[] = "loops, llvm, asm, steps, trace";

inline std::optional<v1::Product> ProductNamed(std::string_view format) {
  if (format == "loops") return v1::PRODUCT_LOOPS;
  if (format == "llvm") return v1::PRODUCT_LLVM;
  if (format == "asm") return v1::PRODUCT_ASSEMBLY;
  if (format == "steps") return v1::PRODUCT_STEPS;
  if (format == "trace") return v1::PRODUCT_TRACE;
  return std::nullopt;
}

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_COMMANDS_CODE_FORMAT_H_
