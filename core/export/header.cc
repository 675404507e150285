#include "core/export/header.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "core/export/header_text.h"
#include "core/target/hexagon.h"

namespace kdyno {
namespace {

using header_text::Comment;

constexpr std::string_view kLayout = R"($0
#ifndef KDYNO_EXPORTED_$1_H_
#define KDYNO_EXPORTED_$1_H_

#include <stdint.h>

#define $2_ALIGNMENT $5

#ifdef __cplusplus
extern "C" {
#endif

$3
void $1($4);

#ifdef __cplusplus
}
#endif

#endif
)";

// C has no portable type for a 16-bit float, so a pointer to any will do.
std::string ElementType(Dtype dtype) {
  const DtypeInfo& info = InfoOf(dtype);
  if (dtype == Dtype::kF32) return "float";
  if (dtype == Dtype::kF64) return "double";
  if (info.kind == DtypeKind::kFloat) return "void";
  return absl::StrCat(info.kind == DtypeKind::kSigned ? "int" : "uint", 8 * info.size, "_t");
}

std::string Contract(const Computation& computation, int64_t threads, std::string_view macros) {
  std::string text = header_text::Tensors(computation, macros);
  text += "\nSeveral threads may call it at once. ";
  if (threads == 1) return text + "It starts none of its own.";
  return absl::StrCat(text, "A call uses up to ", threads,
                      " threads, its caller among them.\n"
                      "Before glibc 2.34, link the program with -pthread.");
}

std::string Parameters(const Computation& computation) {
  std::vector<std::string> parameters;
  for (const Tensor& tensor : computation.Arguments()) {
    parameters.push_back(absl::StrCat(parameters.size() < computation.inputs.size() ? "const " : "",
                                      ElementType(tensor.dtype), "* ",
                                      header_text::ParameterOf(tensor)));
  }
  return absl::StrJoin(parameters, ", ");
}

}  // namespace

std::string KernelHeader(const Workload& workload, const Target& target, const Trace& trace,
                         std::string_view entry) {
  const std::string macros = absl::AsciiStrToUpper(entry);
  const int64_t threads = target.GetInt(target.kind().threads_option).value_or(1);
  const char* const linking =
      IsHexagon(target)
          ? "Link with $0.o, which needs only the C library and the compiler's runtime."
          : "Link with $0.o or lib$0.so. Both need only the C library.";
  const std::string origin =
      header_text::Origin(workload, target, trace) + absl::Substitute(linking, entry);
  return absl::Substitute(kLayout, Comment(origin), entry, macros,
                          Comment(Contract(workload.computation, threads, macros)),
                          Parameters(workload.computation),
                          IsHexagon(target) ? kHvxVectorBytes : 64);
}

}  // namespace kdyno
