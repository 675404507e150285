#include "core/export/header_text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/version.h"

namespace kdyno::header_text {
namespace {

std::string Indented(std::string_view text) {
  return "  " + absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{"\n", "\n  "}});
}

}  // namespace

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

std::string Origin(const Workload& workload, const Target& target, const Trace& trace) {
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
  return text;
}

std::string Tensors(const Computation& computation, std::string_view macros) {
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
  return text;
}

}  // namespace kdyno::header_text
