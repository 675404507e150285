// The ops that take a list of axes: reduce and transpose.
#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "core/base/status_macros.h"
#include "core/op/library/common.h"

namespace kdyno::library {
namespace {

absl::Status CheckAxes(const FieldValues& fields) {
  const std::vector<int64_t>& axes = fields.List("axes");
  const int64_t rank = std::ssize(fields.List("shape"));
  if (std::ranges::max(axes) < rank && std::set(axes.begin(), axes.end()).size() == axes.size()) {
    return absl::OkStatus();
  }
  return Refuse("axes must be distinct and from 0 to ", rank - 1, ", not ", fields.Text("axes"));
}

absl::StatusOr<std::string> DefineReduce(const FieldValues& fields) {
  KDYNO_RETURN_IF_ERROR(CheckAxes(fields));
  const std::vector<int64_t>& shape = fields.List("shape");
  const std::vector<std::string> indices = IndexNames(shape.size());
  std::vector<std::string> kept;
  std::vector<int64_t> reduced;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (std::ranges::count(fields.List("axes"), i) > 0) {
      reduced.push_back(shape[i]);
    } else {
      kept.push_back(indices[i]);
    }
  }
  const std::string& op = fields.Choice("op");
  if ((op == "mean" || op == "norm") && !IsFloat(fields.DtypeOf("dtype"))) {
    return Refuse("dtype must be a float with op=", op);
  }
  const std::string_view stages = op == "sum"    ? "y$0 += $1\n"
                                  : op == "mean" ? "total$0 += $1\ny$0 = total$0 / ($3)\n"
                                  : op == "norm" ? "squares$0 += $1 * $1\ny$0 = sqrt(squares$0)\n"
                                                 : "y$0 $2= $1\n";
  return Input("x", fields.DtypeOf("dtype"), shape) +
         absl::Substitute(stages, Indexed("", kept), Indexed("x", indices), op,
                          absl::StrJoin(reduced, " * "));
}

absl::StatusOr<std::string> DefineTranspose(const FieldValues& fields) {
  const std::vector<int64_t>& shape = fields.List("shape");
  const std::vector<int64_t>& axes = fields.List("axes");
  if (axes.size() != shape.size()) {
    return Refuse("axes must list each of 0 to ", shape.size() - 1, " once, not ",
                  fields.Text("axes"));
  }
  KDYNO_RETURN_IF_ERROR(CheckAxes(fields));
  const std::vector<std::string> indices = IndexNames(shape.size());
  std::vector<std::string> subscripts(shape.size());
  for (size_t i = 0; i < axes.size(); ++i) subscripts[axes[i]] = indices[i];
  return absl::StrCat(Input("x", fields.DtypeOf("dtype"), shape), Indexed("y", indices), " = ",
                      Indexed("x", subscripts), "\n");
}

Field Shape() { return {.name = "shape", .type = FieldType::kShape, .description = "of x"}; }

const OpRegistrar kReduce(WithType(
    "Reduce", {"x"}, "y",
    {.name = "reduce",
     .description = "Reduces x over some axes. y has the others.",
     .num_inputs = 1,
     .support_level = 1,
     .fields =
         {Shape(),
          {.name = "axes", .type = FieldType::kAxes, .description = "those to reduce, from 0"},
          {"op",
           FieldType::kChoice,
           "norm is the root of the sum of squares",
           "sum",
           {"sum", "mean", "max", "min", "norm"}},
          AnyDtype("of x and y, but a sum of integers is i32; mean and norm take floats")},
     .define = DefineReduce,
     .example = "shape=1024x1024,axes=1"}));

const OpRegistrar kTranspose(WithType(
    "Transpose", {"x"}, "y",
    {.name = "transpose",
     .description = "Permutes the axes of x.",
     .num_inputs = 1,
     .support_level = 1,
     .fields = {Shape(),
                {"axes", FieldType::kAxes, "the axis of x that each axis of y is", "1x0", {}},
                AnyDtype("of x and y")},
     .define = DefineTranspose,
     .example = "shape=1024x1024"}));

}  // namespace
}  // namespace kdyno::library
