// Prints a Program.
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/schedule/program.h"

namespace kdyno {
namespace {

std::string Declaration(const Buffer& buffer) {
  std::string text = absl::StrCat(buffer.name, ": ", InfoOf(buffer.dtype).name, "[",
                                  absl::StrJoin(buffer.shape, ", "), "]");
  if (buffer.strides != DenseStrides(buffer.shape)) {
    absl::StrAppend(&text, " with strides [", absl::StrJoin(buffer.strides, ", "), "]");
  }
  return text;
}

std::string List(std::string_view prefix, const std::vector<Expr::Read>& elements) {
  return absl::StrJoin(elements, ", ", [&](std::string* text, const Expr::Read& element) {
    absl::StrAppend(text, prefix, ToString(element));
  });
}

class Printer {
 public:
  explicit Printer(int depth = 0) : depth_(depth) {}

  template <typename... Parts>
  void Line(const Parts&... parts) {
    absl::StrAppend(&text_, std::string(depth_ * 2, ' '), parts..., "\n");
  }

  void Indented(const Block& block) {
    ++depth_;
    Print(block);
    --depth_;
  }

  const std::string& text() const { return text_; }

 private:
  void Print(const Block& block) {
    for (const Statement& statement : block) {
      std::visit([this](const auto& node) { Print(node); }, statement);
    }
  }

  void Print(const For& loop) {
    const bool plain = loop.type == IterType::kSerial;
    Line(plain ? "" : NameOf(loop.type), plain ? "for " : " for ", loop.var.name, " in ",
         loop.begin.ToString(), "..", loop.end.ToString(), loop.thread.empty() ? "" : " bound to ",
         loop.thread, ":");
    Indented(loop.body);
  }

  void Print(const If& branch) {
    Line("if ", ToString(branch.conditions), ":");
    Indented(branch.then);
    if (branch.otherwise.empty()) return;
    Line("else:");
    Indented(branch.otherwise);
  }

  void Print(const Store& store) { Line(ToString(store.element), " = ", ToString(store.value)); }

  void Print(const Allocate& allocate) {
    Line(allocate.shared ? "allocate shared " : "allocate ", Declaration(allocate.buffer));
    Print(allocate.body);
  }

  void Print(const Prefetch& prefetch) {
    Line("prefetch ", ToString(prefetch.element), prefetch.distant ? " into L2" : "");
  }

  void Print(const IntrinsicCall& call) {
    Line(call.intrinsic, "(", List("&", call.operands), ")");
  }

  void Print(const GpuInstruction& instruction) {
    constexpr std::string_view kNames[] = {
        "bar.sync", "shfl.bfly",      "cp.async", "cp.async.commit_group", "cp.async.wait_group",
        "ldmatrix", "ldmatrix.trans", "mma"};
    std::string operands = List("", instruction.read);
    if (instruction.immediate != 0 || instruction.opcode == GpuInstruction::Opcode::kWaitGroup) {
      absl::StrAppend(&operands, operands.empty() ? "" : ", ", instruction.immediate);
    }
    Line(List("", instruction.written), instruction.written.empty() ? "" : " = ",
         kNames[static_cast<int>(instruction.opcode)], "(", operands, ")");
  }

  std::string text_;
  int depth_;
};

}  // namespace

std::string ToString(const Program& program) {
  const auto append = [](std::string* text, const Buffer& buffer) { *text += Declaration(buffer); };
  Printer printer;
  printer.Line("kernel(", absl::StrJoin(program.inputs, ", ", append), ") -> ",
               absl::StrJoin(program.outputs, ", ", append));
  printer.Indented(program.body);
  return printer.text();
}

std::string ToString(const Block& block, int depth) {
  Printer printer(depth - 1);
  printer.Indented(block);
  return printer.text();
}

}  // namespace kdyno
