#include "core/op/op.h"

#include <cstdio>
#include <cstdlib>
#include <map>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

template <typename T>
using ByName = std::map<std::string, T, std::less<>>;
using ByPriority = std::map<int, std::any, std::greater<>>;

struct Registry {
  ByName<Op> ops;
  ByName<ByName<ByPriority>> attributes;  // By op, then by key.
};

Registry& TheRegistry() {
  static absl::NoDestructor<Registry> registry;
  return *registry;
}

// Which of the two won would depend on the order of linking.
[[noreturn]] void RegisteredTwice(const std::string& what) {
  std::fprintf(stderr, "%s is registered twice\n", what.c_str());
  std::abort();
}

}  // namespace

bool IsPrimitiveOp(const Op& op) {
  return op.type.relations.size() == 1 && op.type.relations[0].arguments == op.type.inputs;
}

absl::StatusOr<TensorType> InferType(const Op& op, std::span<const TensorType> inputs,
                                     const FieldValues& fields) {
  const size_t most = op.type.inputs.size();
  const bool varies = op.num_inputs == kAnyNumberOfInputs;
  if (varies ? inputs.size() > most : inputs.size() != most) {
    return absl::InvalidArgumentError(absl::StrCat(op.name, " takes ", varies ? "at most " : "",
                                                   most, most == 1 ? " input" : " inputs", ", not ",
                                                   inputs.size()));
  }
  KDYNO_RET_CHECK(!op.type.relations.empty());
  ByName<TensorType> solved;
  for (size_t i = 0; i < inputs.size(); ++i) solved[op.type.inputs[i]] = inputs[i];
  for (const TypeRelation& relation : op.type.relations) {
    std::vector<TensorType> arguments;
    for (const std::string& variable : relation.arguments) {
      if (solved.contains(variable)) arguments.push_back(solved[variable]);
    }
    absl::StatusOr<TensorType> result = relation.solve(arguments, fields);
    if (!result.ok()) return WithContext(result.status(), op.name);
    solved[relation.result] = *std::move(result);
  }
  return solved[op.type.relations.back().result];
}

OpRegistrar::OpRegistrar(Op op) {
  const std::string name = op.name;
  if (!TheRegistry().ops.emplace(name, std::move(op)).second) RegisteredTwice("the op " + name);
}

const Op* FindOp(std::string_view name) {
  const auto found = TheRegistry().ops.find(name);
  return found == TheRegistry().ops.end() ? nullptr : &found->second;
}

std::vector<const Op*> Ops() {
  std::vector<const Op*> ops;
  for (const auto& [name, op] : TheRegistry().ops) ops.push_back(&op);
  return ops;
}

void OpAttrRegistrar::Register(std::string_view op, std::string_view key, std::any value,
                               int priority) {
  ByPriority& values = TheRegistry().attributes[std::string(op)][std::string(key)];
  if (!values.emplace(priority, std::move(value)).second) {
    RegisteredTwice(absl::StrCat("the attribute ", key, " of ", op, " at priority ", priority));
  }
}

const std::any* FindOpAttr(const Op& op, std::string_view key) {
  const auto keys = TheRegistry().attributes.find(op.name);
  if (keys == TheRegistry().attributes.end()) return nullptr;
  const auto values = keys->second.find(key);
  return values == keys->second.end() ? nullptr : &values->second.begin()->second;
}

std::vector<std::string> OpAttrKeys(const Op& op) {
  std::vector<std::string> names;
  const auto keys = TheRegistry().attributes.find(op.name);
  if (keys == TheRegistry().attributes.end()) return names;
  for (const auto& [key, values] : keys->second) names.push_back(key);
  return names;
}

}  // namespace kdyno
