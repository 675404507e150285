#include "core/target/routing.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

int64_t Cores(const Target& target) {
  return target.GetInt(target.kind().threads_option).value_or(1);
}

std::string CountCores(int64_t count) {
  return absl::StrCat(count, count == 1 ? " core" : " cores");
}

StringList TargetMismatches(const Target& wanted, const Target& offered) {
  const TargetKind& kind = wanted.kind();
  if (&kind != &offered.kind()) {
    return {absl::StrCat("is of kind ", offered.kind().name, ", not ", kind.name)};
  }
  StringList reasons;
  if (kind.mismatches) reasons = kind.mismatches(wanted.options(), offered.options());
  if (wanted.host() && offered.host()) {
    for (const std::string& reason : TargetMismatches(*wanted.host(), *offered.host())) {
      reasons.push_back("has a host that " + reason);
    }
  }
  return reasons;
}

// The options that decide routing, without a list of features so long that it hides the rest.
std::string Summary(const Target& target) {
  std::string text = target.kind().name;
  for (const char* name : {"mtriple", "mcpu", "arch"}) {
    if (const auto value = target.GetString(name)) absl::StrAppend(&text, " -", name, "=", *value);
  }
  constexpr size_t kShown = 6;
  StringList attributes = target.GetList("mattr");
  if (attributes.size() > kShown) {
    attributes.resize(kShown);
    attributes.back() = "...";
  }
  if (!attributes.empty()) absl::StrAppend(&text, " -mattr=", absl::StrJoin(attributes, ","));
  return text;
}

std::string Describe(const Demand& demand, int64_t tensor_bytes) {
  std::string text = absl::StrCat("'", Summary(demand.target), "'");
  if (!demand.target.kind().threads_option.empty()) {
    absl::StrAppend(&text, ", ", CountCores(demand.threads));
  }
  if (tensor_bytes > 0) absl::StrAppend(&text, ", ", FormatBytes(tensor_bytes), " of tensors");
  for (const auto& [key, value] : demand.labels)
    absl::StrAppend(&text, ", label ", key, "=", value);
  if (!demand.device_model.empty()) absl::StrAppend(&text, ", model '", demand.device_model, "'");
  return text;
}

}  // namespace

absl::StatusOr<Demand> ResolvePlacement(const v1::Placement& placement) {
  if (placement.threads() < 0) return absl::InvalidArgumentError("threads must be positive");
  KDYNO_ASSIGN_OR_RETURN(Target target,
                         Target::Parse(placement.target().empty() ? "llvm" : placement.target()));
  const int64_t threads = placement.threads() > 0 ? placement.threads() : Cores(target);
  return Demand{
      .target = std::move(target),
      .threads = static_cast<int>(std::min<int64_t>(threads, std::numeric_limits<int>::max())),
      .labels = {placement.labels().begin(), placement.labels().end()},
      .device_model = placement.device_model(),
  };
}

absl::StatusOr<Offer> ResolveWorker(v1::WorkerInfo info) {
  KDYNO_ASSIGN_OR_RETURN(Target target, Target::Parse(info.target()));
  info.set_target(target.ToJson());  // Clients print it as JSON.
  return Offer{.info = std::move(info), .target = std::move(target)};
}

std::vector<std::string> Mismatches(const Demand& demand, int64_t tensor_bytes,
                                    const Offer& offer) {
  StringList reasons = TargetMismatches(demand.target, offer.target);
  if (&demand.target.kind() != &offer.target.kind()) return reasons;

  const v1::WorkerInfo& info = offer.info;
  if (const int64_t cores = Cores(offer.target); cores < demand.threads) {
    reasons.push_back(absl::StrCat("has ", CountCores(cores), ", not ", demand.threads));
  }
  if (info.memory_bytes() < tensor_bytes) {
    reasons.push_back(absl::StrCat("has room for ", FormatBytes(info.memory_bytes()),
                                   " of tensors, not ", FormatBytes(tensor_bytes)));
  }
  for (const auto& [key, value] : demand.labels) {
    const auto label = info.labels().find(key);
    if (label == info.labels().end()) {
      reasons.push_back(absl::StrCat("has no label ", key));
    } else if (label->second != value) {
      reasons.push_back(absl::StrCat("has label ", key, "=", label->second, ", not ", value));
    }
  }
  if (!demand.device_model.empty() && demand.device_model != info.device_model()) {
    reasons.push_back(absl::StrCat("is not of model '", demand.device_model, "'"));
  }
  return reasons;
}

std::string NoWorkerMessage(const Demand& demand, int64_t tensor_bytes,
                            std::span<const Offer> connected) {
  std::string message = absl::StrCat("no worker for ", Describe(demand, tensor_bytes), ". ");
  if (connected.empty()) return message + "None is connected: start one with `kdyno worker`";

  // A farm has many workers and few sorts of them.
  std::map<std::string, StringList> names_by_sort;
  for (const Offer& offer : connected) {
    const StringList reasons = Mismatches(demand, tensor_bytes, offer);
    const std::optional<std::string> cpu = offer.target.GetString("mcpu");
    const std::string sort = absl::StrCat(
        "(", offer.target.kind().name, cpu ? " -mcpu=" + *cpu : "", ", ", offer.info.device_model(),
        "): ", reasons.empty() ? "matches" : absl::StrJoin(reasons, " and "));
    names_by_sort[sort].push_back(offer.info.name());
  }
  StringList sorts;
  for (const auto& [sort, names] : names_by_sort) {
    const std::string others =
        names.size() > 1 ? absl::StrCat(" and ", names.size() - 1, " more") : "";
    sorts.push_back(absl::StrCat(names.front(), others, " ", sort));
  }
  return absl::StrCat(message, "Connected: ", absl::StrJoin(sorts, "; "),
                      ". Ask for what a worker has, or start one that matches with `kdyno worker`");
}

}  // namespace kdyno
