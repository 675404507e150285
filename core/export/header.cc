#include "core/export/header.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "core/base/version.h"

namespace kdyno {
namespace {

constexpr std::string_view kLayout = R"($0
#ifndef KDYNO_EXPORTED_$1_H_
#define KDYNO_EXPORTED_$1_H_

#include <stdint.h>

#define $2_ALIGNMENT 64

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

// `text` may be a user's, so it must not end the comment, or draw a compiler's warning.
std::string Comment(std::string_view text) {
  std::string comment = "/*\n";
  for (const std::string_view line :
       absl::StrSplit(absl::StripAsciiWhitespace(text), absl::ByAnyChar("\r\n"))) {
    std::string safe = absl::StrCat(" * ", line);
    for (const char* pair : {"*/", "/*", "?/"}) {
      absl::StrReplaceAll({{pair, std::string{pair[0], ' ', pair[1]}}}, &safe);
    }
    absl::StrAppend(&comment, absl::StripTrailingAsciiWhitespace(safe), "\n");
  }
  return comment + " */";
}

std::string Indented(std::string_view text) {
  return "  " + absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{"\n", "\n  "}});
}

std::string Origin(const Workload& workload, const Target& target, const Trace& trace,
                   std::string_view entry) {
  std::string text =
      absl::StrCat("A kernel for ", workload.spelling, ", compiled by kdyno ", kVersion, ".\n\n");
  if (const absl::StatusOr<std::string> notation = NotationOf(workload); notation.ok()) {
    absl::StrAppend(&text, Indented(*notation), "\n\n");
  }
  absl::StrAppend(&text,
                  "It runs only on processors that have the instructions of this target:\n\n",
                  Indented(target.ToJson()), "\n\n");
  if (!trace.empty())
    absl::StrAppend(&text, "Its schedule:\n\n", Indented(ToString(trace)), "\n\n");
  absl::SubstituteAndAppend(&text, "Link with $0.o or lib$0.so. Both need only the C library.",
                            entry);
  return text;
}

std::string Contract(const Computation& computation, int64_t threads, std::string_view macros) {
  std::string text = absl::StrCat("Each tensor is dense, row-major and aligned to ", macros,
                                  "_ALIGNMENT bytes.\n"
                                  "An output is overwritten, and overlaps no other tensor.\n\n");
  size_t position = 0;
  for (const Tensor& tensor : computation.Arguments()) {
    const DtypeInfo& info = InfoOf(tensor.dtype);
    absl::StrAppend(&text, position++ < computation.inputs.size() ? "  input  " : "  output ",
                    tensor.name, ": ", info.name, "[", absl::StrJoin(tensor.shape, ", "), "], ",
                    tensor.elements() * info.size, " bytes\n");
  }
  text += "\nSeveral threads may call it at once. ";
  if (threads == 1) return text + "It starts none of its own.";
  return absl::StrCat(text, "A call uses up to ", threads,
                      " threads, its caller among them.\n"
                      "Before glibc 2.34, link the program with -pthread.");
}

// The suffix keeps a tensor's name from being a keyword or a macro.
std::string Parameters(const Computation& computation) {
  std::vector<std::string> parameters;
  for (const Tensor& tensor : computation.Arguments()) {
    parameters.push_back(absl::StrCat(parameters.size() < computation.inputs.size() ? "const " : "",
                                      ElementType(tensor.dtype), "* ", tensor.name, "_data"));
  }
  return absl::StrJoin(parameters, ", ");
}

}  // namespace

std::string KernelHeader(const Workload& workload, const Target& target, const Trace& trace,
                         std::string_view entry) {
  const std::string macros = absl::AsciiStrToUpper(entry);
  const int64_t threads = target.GetInt("num-cores").value_or(1);
  return absl::Substitute(kLayout, Comment(Origin(workload, target, trace, entry)), entry, macros,
                          Comment(Contract(workload.computation, threads, macros)),
                          Parameters(workload.computation));
}

}  // namespace kdyno
