#include "core/search/mutators/built_in.h"

#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/near_miss.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

struct NamedMutator {
  std::string_view name;
  std::unique_ptr<Mutator> (*make)();
};

constexpr NamedMutator kMutators[] = {
    {"MutateTileSize", MutateTileSize},
    {"MutateParallel", [] { return MutateParallel(); }},
    {"MutateUnroll", MutateUnroll},
    {"MutateComputeLocation", MutateComputeLocation},
    {"MutateThreadBinding", MutateThreadBinding},
};

struct NamedSet {
  std::string_view name;
  Mutators (*make)();
};

constexpr NamedSet kSets[] = {
    {"DefaultLLVM", DefaultLLVM},
    {"DefaultCUDA", DefaultCUDA},
    {"DefaultCUDATensorCore", DefaultCUDATensorCore},
    {"DefaultHexagon", DefaultHexagon},
};

absl::Status Unknown(std::string_view name) {
  std::vector<std::string> names;
  for (const NamedMutator& mutator : kMutators) names.emplace_back(mutator.name);
  for (const NamedSet& set : kSets) {
    if (name == set.name) return absl::InvalidArgumentError(absl::StrCat(name, " is a set"));
    names.emplace_back(set.name);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("there is no mutator '", name, "'; ",
                   Suggest(name, names, "there are " + absl::StrJoin(names, ", "))));
}

}  // namespace

Mutators DefaultLLVM() {
  return {{MutateTileSize(), 0.90},
          {MutateComputeLocation(), 0.05},
          {MutateUnroll(), 0.03},
          {MutateParallel(), 0.02}};
}

Mutators DefaultCUDA() {
  return {{MutateTileSize(), 0.90}, {MutateUnroll(), 0.08}, {MutateThreadBinding(), 0.02}};
}

Mutators DefaultCUDATensorCore() { return DefaultCUDA(); }

Mutators DefaultHexagon() { return DefaultLLVM(); }

Mutators DefaultMutators(const Target& target) {
  if (target.kind().name == "cuda") return DefaultCUDA();
  return target.kind().name == "hexagon" ? DefaultHexagon() : DefaultLLVM();
}

absl::StatusOr<std::unique_ptr<Mutator>> ParseMutator(std::string_view name) {
  const std::string text = absl::StrReplaceAll(name, {{" ", ""}});
  const std::string_view head = std::string_view(text).substr(0, text.find('('));
  std::string_view settings = std::string_view(text).substr(head.size());
  for (const NamedMutator& mutator : kMutators) {
    if (head != mutator.name) continue;
    if (settings.empty() || settings == "()") return mutator.make();
    if (head != "MutateParallel") {
      return absl::InvalidArgumentError(absl::StrCat(name, ": ", head, " has no settings"));
    }
    int64_t jobs = 0;
    if (absl::ConsumePrefix(&settings, "(") && absl::ConsumeSuffix(&settings, ")") &&
        absl::SimpleAtoi(absl::StripPrefix(settings, "max_jobs_per_core="), &jobs) && jobs > 0) {
      return MutateParallel(jobs);
    }
    return absl::InvalidArgumentError(
        absl::StrCat(name, ": its one setting is max_jobs_per_core, a positive integer"));
  }
  return Unknown(head);
}

absl::StatusOr<Mutators> ParseMutators(std::string_view name, double weight) {
  for (const NamedSet& set : kSets) {
    if (name != set.name) continue;
    Mutators members = set.make();
    for (WeightedMutator& member : members) member.weight *= weight;
    return members;
  }
  KDYNO_ASSIGN_OR_RETURN(std::unique_ptr<Mutator> mutator, ParseMutator(name));
  return Mutators{{std::move(mutator), weight}};
}

}  // namespace kdyno
