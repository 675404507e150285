#include "core/codegen/check.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "core/op/intrinsics/expand.h"
#include "core/schedule/tensor_intrinsic.h"

namespace kdyno::codegen {
namespace {

bool Takes(Primitive primitive, Dtype dtype) {
  const bool half = IsHalf(dtype);
  switch (primitive) {
    case Primitive::kSelect:
    case Primitive::kCast:
    case Primitive::kBitcast:
      return true;
    case Primitive::kDiv:
    case Primitive::kSqrt:
      return IsFloat(dtype) && !half;
    case Primitive::kAnd:
    case Primitive::kOr:
    case Primitive::kXor:
    case Primitive::kShiftLeft:
    case Primitive::kShiftRight:
      return !IsFloat(dtype);
    default:
      return !half;
  }
}

class Checker {
 public:
  explicit Checker(const Backend& backend) : backend_(backend) {}

  absl::Status Run(const Program& program) {
    for (const Buffer& buffer : program.inputs) Declare(buffer);
    for (const Buffer& buffer : program.outputs) Declare(buffer);
    Check(program.body);
    return status_;
  }

 private:
  template <typename... Words>
  void Fail(const Words&... words) {
    status_.Update(absl::InternalError(absl::StrCat("malformed program: ", words...)));
  }

  void Declare(const Buffer& buffer) {
    if (!buffers_.emplace(buffer.name, &buffer).second) Fail("two buffers are named ", buffer.name);
  }

  void Check(const Block& block) {
    for (const Statement& statement : block) {
      const bool simple =
          std::holds_alternative<Store>(statement) || std::holds_alternative<If>(statement);
      if (vectorized_ && !simple) Fail("a vectorized loop holds more than stores and branches");
      std::visit([&](const auto& kind) { Check(kind); },
                 static_cast<const Statement::variant&>(statement));
    }
  }

  void Check(const For& loop) {
    const std::string& name = loop.var.name;
    Check(Conditions{loop.begin, loop.end});
    const bool vectorized = loop.type == IterType::kVectorized;
    if ((vectorized || loop.type == IterType::kUnrolled) &&
        !(loop.begin.AsConstant() && loop.end.AsConstant())) {
      Fail("the bounds of ", name, " must be constant");
    }
    if (vectorized && loop.begin != 0) Fail("the vectorized loop ", name, " must start at 0");
    if (loop.type == IterType::kTensorized) Fail("the tensorized loop ", name, " is not lowered");
    if (!vars_.insert(name).second) Fail("two nested loops are named ", name);
    vectorized_ = vectorized;
    Check(loop.body);
    vectorized_ = false;
    vars_.erase(name);
  }

  void Check(const If& branch) {
    Check(branch.conditions);
    Check(branch.then);
    Check(branch.otherwise);
  }

  void Check(const Store& store) {
    Check(store.element, store.value.dtype());
    Walk(store.value, [&](const Expr& node) { Check(node); });
  }

  void Check(const Allocate& allocate) {
    Declare(allocate.buffer);
    Check(allocate.body);
    buffers_.erase(allocate.buffer.name);
  }

  void Check(const Prefetch& prefetch) { Check(prefetch.element, std::nullopt); }

  void Check(const IntrinsicCall& call) {
    const absl::StatusOr<const TensorIntrinsic*> found = FindTensorIntrinsic(call.intrinsic);
    if (!found.ok()) return status_.Update(found.status());
    if (const absl::Status lack = backend_.DotLanes(call.intrinsic).status(); !lack.ok()) {
      status_.Update(absl::InvalidArgumentError(absl::StrCat(
          "the target cannot run the tensor intrinsic ", call.intrinsic, ": ", lack.message())));
    }
    const std::vector<Tensor> operands = (*found)->meaning.Arguments();
    if (operands.size() != call.operands.size()) {
      return Fail(call.intrinsic, " takes ", operands.size(), " operands");
    }
    for (size_t i = 0; i < operands.size(); ++i) Check(call.operands[i], operands[i].dtype);
  }

  void Check(const GpuInstruction& instruction) {
    if (!backend_.machine().gpu) Fail("it has a GPU's instruction");
    for (const Expr::Read& element : instruction.read) Check(element, std::nullopt);
    for (const Expr::Read& element : instruction.written) Check(element, std::nullopt);
  }

  void Check(const Expr& node) {
    if (const auto* read = node.As<Expr::Read>()) Check(*read, node.dtype());
    if (const auto* value = node.As<Expr::IndexValue>()) Check(Conditions{value->index});
    if (const auto* guarded = node.As<Expr::Guarded>()) Check(guarded->conditions);
    if (const auto* call = node.As<Expr::Call>()) {
      status_.Update(ExpandCall(*call, backend_.machine().processor.architecture).status());
    }
    if (const auto* apply = node.As<Expr::Apply>()) {
      const Dtype dtype = apply->operands.back().dtype();
      const size_t first_value = apply->primitive == Primitive::kSelect ? 1 : 0;
      if (!Takes(apply->primitive, dtype) || apply->operands[first_value].dtype() != dtype) {
        Fail("the dtypes do not fit in ", ToString(node));
      }
    }
  }

  void Check(const Expr::Read& element, std::optional<Dtype> dtype) {
    Check(element.subscripts);
    const auto found = buffers_.find(element.tensor);
    if (found == buffers_.end()) return Fail("no buffer is named ", element.tensor);
    const Buffer& buffer = *found->second;
    if (element.subscripts.size() != buffer.strides.size()) {
      Fail(ToString(element), " needs ", buffer.strides.size(), " subscripts");
    }
    if (dtype && dtype != buffer.dtype) {
      Fail(ToString(element), " is ", InfoOf(buffer.dtype).name, ", not ", InfoOf(*dtype).name);
    }
  }

  void Check(const std::vector<Index>& indices) {
    for (const Index& index : indices) {
      if (index.Uses([&](const Var& var) { return !vars_.contains(var.name); })) {
        Fail(index.ToString(), " uses a variable outside its loop");
      }
    }
  }

  const Backend& backend_;
  std::map<std::string_view, const Buffer*> buffers_;
  std::set<std::string_view> vars_;
  bool vectorized_ = false;
  absl::Status status_;
};

}  // namespace

absl::Status CheckProgram(const Program& program, const Backend& backend) {
  return Checker(backend).Run(program);
}

absl::Status CheckProgram(const GpuProgram& program, const Backend& backend) {
  Program whole = {program.inputs, program.outputs, {}};
  std::ranges::copy(program.temporaries, std::back_inserter(whole.outputs));
  for (const GpuLaunch& launch : program.launches) {
    whole.body.emplace_back(For{
        .var = {std::string(kBlockVar), launch.blocks}, .end = launch.blocks, .body = launch.body});
  }
  return CheckProgram(whole, backend);
}

}  // namespace kdyno::codegen
