#include "core/op/workload.h"

#include <map>
#include <set>
#include <string>

#include "absl/strings/str_join.h"
#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "core/op/random_workload.h"

namespace kdyno {
namespace {

std::string Signature(std::string_view spelling) {
  const absl::StatusOr<Workload> workload = ParseWorkload(spelling);
  if (!workload.ok()) return std::string(workload.status().message());
  return absl::StrJoin(workload->computation.Arguments(), " ",
                       [](std::string* out, const Tensor& x) {
                         absl::StrAppend(out, x.name, ":", ToString(TensorType{x.dtype, x.shape}));
                       });
}

TEST(Workload, HasTheDocumentedTensors) {
  for (const auto& [spelling, signature] : std::map<std::string, std::string>{
           {"matmul:m=2,n=3,k=4", "a:f32[2, 4] b:f32[4, 3] c:f32[2, 3]"},
           {"matmul:m=2,n=3,k=4,dtype=f16", "a:f16[2, 4] b:f16[4, 3] c:f16[2, 3]"},
           {"matmul:m=2,n=3,k=4,dtype=i16,batch=5,transpose_b=1,bias=true",
            "a:i16[5, 2, 4] b:i16[5, 3, 4] bias:i32[3] c:i32[5, 2, 3]"},
           {"conv2d:n=1,h=8,w=9,ci=4,co=6,k=3,stride=2,pad=1",
            "x:f32[1, 8, 9, 4] weight:f32[3, 3, 4, 6] y:f32[1, 4, 5, 6]"},
           {"conv1d:n=1,w=9,ci=4,co=6,k=3,dilation=2,groups=2",
            "x:f32[1, 9, 4] weight:f32[3, 2, 6] y:f32[1, 5, 6]"},
           {"conv2d_transpose:n=1,h=4,w=5,ci=2,co=3,k=3,stride=2,pad=1,output_pad=1",
            "x:f32[1, 4, 5, 2] weight:f32[3, 3, 2, 3] y:f32[1, 8, 10, 3]"},
           {"pool2d:n=1,h=8,w=9,c=3,k=2,dtype=i8", "x:i8[1, 8, 9, 3] y:i8[1, 4, 4, 3]"},
           {"softmax:m=2,n=3", "x:f32[2, 3] y:f32[2, 3]"},
           {"reduce:shape=2x3x4,axes=0x2,dtype=i8", "x:i8[2, 3, 4] y:i32[3]"},
           {"transpose:shape=2x3x4,axes=2x0x1", "x:f32[2, 3, 4] y:f32[4, 2, 3]"},
           {"elementwise:op=add,shape=3x1,shape_b=4", "a:f32[3, 1] b:f32[4] y:f32[3, 4]"},
       }) {
    EXPECT_EQ(Signature(spelling), signature);
  }
}

TEST(Workload, PaddingIsAStageOnlyWhenThereIsSome) {
  EXPECT_EQ(ParseWorkload("conv2d:n=1,h=8,w=8,ci=4,co=6,k=3")->computation.stages.size(), 1);
  EXPECT_EQ(ParseWorkload("conv2d:n=1,h=8,w=8,ci=4,co=6,k=3,pad=1")->computation.stages.size(), 2);
}

TEST(Workload, SpellingIsCanonical) {
  ASSERT_OK_AND_ASSIGN(const Workload workload,
                       ParseWorkload("matmul: k=4, dtype=float32,n=03,m=2,bias=1,"));
  EXPECT_EQ(workload.spelling, "matmul:m=2,n=3,k=4,bias=true");
}

TEST(Workload, ABadOneNamesItsFieldAndTheValidValues) {
  for (const auto& [spelling, error] : std::map<std::string, std::string>{
           {"matmull:m=1", "unknown op 'matmull': did you mean 'matmul'?"},
           {"exp", "exp is an intrinsic"},
           {"matmul:m=1", "give a value for n (a positive integer), k (a positive integer)"},
           {"matmul:m=0,n=1,k=1", "m must be a positive integer, not '0'"},
           {"matmul:m=99999999999,n=1,k=1", "the limit is 2147483647"},
           {"matmul:m=1,m=1", "m is given twice"},
           {"matmul:128", "'128' is not FIELD=VALUE"},
           {"matmul:dtyp=f32", "did you mean 'dtype'?"},
           {"softmax:m=1,n=1,dtype=i8", "dtype must be one of f32, f64, f16, bf16, not 'i8'"},
           {"matmul:m=1,n=1,k=1,activation=rellu", "did you mean 'relu'?"},
           {"matmul:m=2000000000,n=1,k=2000000000", "a is too large"},
           {"conv2d:n=1,h=2,w=2,ci=1,co=1,k=3", "k must be at most 2, not 3"},
           {"conv2d:n=1,h=4,w=4,ci=4,co=6,k=3,groups=4", "groups must divide both"},
           {"reduce:shape=2x3,axes=2", "axes must be distinct and from 0 to 1"},
           {"elementwise:op=add,shape=3,shape_b=4", "shape_b: the shapes 3 and 4 do not broadcast"},
       }) {
    EXPECT_THAT(ParseWorkload(spelling), FailsWith(error));
  }
}

TEST(Workload, AFileIsTheSameWhicheverEditorSavedIt) {
  ASSERT_OK_AND_ASSIGN(const TempFolder folder, TempFolder::Create());
  const std::string path = folder.path() / "my sum.op";
  ASSERT_OK(WriteFile(path, "\xEF\xBB\xBF# Sum\r\n\r\ninput\tx: f32[n]\ry += x[i]\r\n"));
  ASSERT_OK_AND_ASSIGN(const Workload workload, ReadWorkload(path + ":n=4"));
  EXPECT_EQ(workload.spelling, "my_sum:n=4");
  EXPECT_EQ(workload.definition, "# Sum\ninput\tx: f32[n]\ny += x[i]");
  EXPECT_OK(ParseWorkload(workload.spelling, workload.definition));
  EXPECT_THAT(ReadWorkload(path), FailsWith("my sum.op: give a value for n"));
  EXPECT_THAT(ReadWorkload("absent.op:n=1"), FailsWith("absent.op"));
}

void ExpectNoArithmeticOnHalves(const Stage& stage) {
  const auto is_half = [](const Expr& x) {
    return x.dtype() == Dtype::kF16 || x.dtype() == Dtype::kBf16;
  };
  EXPECT_FALSE(stage.reducer && is_half(stage.value));
  Walk(stage.value, [&](const Expr& node) {
    const auto* apply = node.As<Expr::Apply>();
    const bool computes = node.As<Expr::Call>() || (apply && apply->primitive != Primitive::kCast);
    EXPECT_FALSE(computes && is_half(node)) << ToString(node);
  });
}

TEST(Workload, RandomOnesReachEveryFieldAndChoice) {
  Random random(1);
  for (const Op* op : Ops()) {
    if (op->IsIntrinsic()) continue;
    EXPECT_EQ(ParseWorkload(op->name + ":" + op->example)->spelling, op->name + ":" + op->example);
    std::map<std::string, std::set<std::string>> seen;
    for (int round = 0; round < 250; ++round) {
      const std::string spelling = RandomWorkloadSpelling(*op, random);
      ASSERT_OK_AND_ASSIGN(const Workload workload, ParseWorkload(spelling));
      EXPECT_EQ(workload.spelling, spelling);
      for (const Stage& stage : workload.computation.stages) ExpectNoArithmeticOnHalves(stage);
      const auto values = FieldValues::Parse(op->fields, spelling.substr(op->name.size() + 1));
      for (const Field& field : op->fields) seen[field.name].insert(values->Text(field.name));
    }
    for (const Field& field : op->fields) {
      EXPECT_GE(seen[field.name].size(), std::max<size_t>(2, field.choices.size()))
          << op->name << " " << field.name;
    }
  }
}

TEST(Workload, LetterCaseIsFree) {
  EXPECT_EQ(
      ParseWorkload("MatMul:M=2,N=3,K=4,DType=F16,Bias=TRUE,Activation=ReLU").value().spelling,
      ParseWorkload("matmul:m=2,n=3,k=4,dtype=f16,bias=true,activation=relu").value().spelling);
  EXPECT_EQ(Signature("REDUCE:SHAPE=2X3X4,AXES=0X2"), "x:f32[2, 3, 4] y:f32[3]");
  EXPECT_THAT(ParseWorkload("softmax:m=1,M=2"), FailsWith("m is given twice"));
}

TEST(Workload, FieldsThatDifferOnlyInCaseStayApart) {
  constexpr char kText[] = "input x: f32[ab, AB]\ny[i] += x[i, j]";
  EXPECT_EQ(ParseWorkload("own:AB=3,ab=2", kText).value().spelling, "own:ab=2,AB=3");
  EXPECT_THAT(ParseWorkload("own:Ab=3,ab=2", kText), FailsWith("'Ab' could be ab or AB"));
}

TEST(Workload, TheNotationsOwnWordsTakeAnyCase) {
  const auto stages = [](std::string_view text) {
    std::string described;
    const Workload workload = ParseWorkload("own:n=4", text).value();
    for (const Stage& stage : workload.computation.stages) {
      absl::StrAppend(&described, stage.name, " ", stage.reducer == Reducer::kMax, " ",
                      ToString(stage.value), "\n");
    }
    return described;
  };
  EXPECT_EQ(stages("PARAM w = 2\nLet h = w / 2\nINPUT x: F32[n]\n"
                   "y[i < n] MAX= Exp(x[MIN(i + r, n - h)]) FOR r < w\nOutput y"),
            stages("param w = 2\nlet h = w / 2\ninput x: f32[n]\n"
                   "y[i < n] max= exp(x[min(i + r, n - h)]) for r < w\noutput y"));
  EXPECT_THAT(stages("input Input: f32[n]\nOutput max= Input[i]"), testing::StartsWith("Output 1"));
  EXPECT_THAT(ParseWorkload("own", "input Exp: f32[4]\ny[i < 4] = Exp(i)"),
              FailsWith("with brackets"));
}

}  // namespace
}  // namespace kdyno
