// What `ptxas -v` says of the kernels that it assembles.
#ifndef KDYNO_CLIENT_BUILD_PTXAS_LOG_H_
#define KDYNO_CLIENT_BUILD_PTXAS_LOG_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kdyno {

// Starts the line on which kdyno-nvrtc gives the symbol of the template's instance.
inline constexpr std::string_view kInstancePrefix = "kdyno-nvrtc: instantiated ";

struct AssembledKernel {
  std::string symbol;
  int64_t spill_bytes = 0;  // Stored, by it or by the hungriest function that it calls.

  bool operator==(const AssembledKernel&) const = default;
};

// Every kernel in a compiler's output.
std::vector<AssembledKernel> KernelsInLog(std::string_view log);

// Those that `entry` may mean. It is a symbol, or a name with or without template arguments.
std::vector<AssembledKernel> KernelsInLog(std::string_view log, std::string_view entry);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_PTXAS_LOG_H_
