#include "client/build/ptxas_log.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace kdyno {
namespace {

// What lies between `before` and the next `after`. Empty if either is missing.
std::string_view Between(std::string_view text, std::string_view before, std::string_view after) {
  const size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  const size_t end = text.find(after);
  return end == std::string_view::npos ? std::string_view() : text.substr(0, end);
}

// "ns::gemm", for the symbol of `void ns::gemm<16>(float*)`.
std::string BareName(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  if (!demangled) return symbol;
  const std::string name = absl::StrReplaceAll(absl::StripPrefix(demangled.get(), "void "),
                                               {{"(anonymous namespace)::", ""}});
  return name.substr(0, name.find_first_of("<("));
}

}  // namespace

std::vector<AssembledKernel> KernelsInLog(std::string_view log) {
  std::vector<AssembledKernel> kernels;
  for (const std::string_view line : absl::StrSplit(log, '\n')) {
    if (const auto symbol = Between(line, "Compiling entry function '", "'"); !symbol.empty()) {
      kernels.push_back({.symbol = std::string(symbol)});
    } else if (int64_t bytes;
               !kernels.empty() &&
               absl::SimpleAtoi(Between(line, "stack frame,", "bytes spill stores"), &bytes)) {
      kernels.back().spill_bytes = std::max(kernels.back().spill_bytes, bytes);
    }
  }
  return kernels;
}

std::vector<AssembledKernel> KernelsInLog(std::string_view log, std::string_view entry) {
  if (const auto symbol = Between(log, kInstancePrefix, "\n"); !symbol.empty()) entry = symbol;
  const std::string_view name = absl::StripAsciiWhitespace(entry.substr(0, entry.find('<')));
  std::vector<AssembledKernel> kernels = KernelsInLog(log);
  std::erase_if(kernels, [&](const AssembledKernel& kernel) {
    return kernel.symbol != name && BareName(kernel.symbol) != name;
  });
  return kernels;
}

}  // namespace kdyno
