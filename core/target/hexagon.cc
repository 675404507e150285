#include "core/target/hexagon.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace kdyno {

Target WithHexagonDefaults(const Target& target) {
  const std::string cpu = target.GetString("mcpu").value_or("hexagonv66");
  StringList attributes = target.GetList("mattr");
  const auto has = [&](std::string_view prefix) {
    return std::ranges::any_of(attributes, [&](auto& one) { return one.starts_with(prefix); });
  };
  // The first cores have no HVX, and neither do the tiny ones.
  const bool can_have_hvx = !cpu.starts_with("hexagonv5") && !cpu.ends_with('t');
  if (can_have_hvx && !absl::c_linear_search(attributes, "-hvx")) {
    if (!has("+hvxv"))
      attributes.push_back(absl::StrCat("+hvx", absl::StripPrefix(cpu, "hexagon")));
    if (!has("+hvx-length")) attributes.emplace_back("+hvx-length128b");
  }
  TargetOptions options = target.options();
  options["kind"] = target.kind().name;
  options["mcpu"] = cpu;
  options["mattr"] = std::move(attributes);
  return Target::Create(std::move(options)).value_or(target);
}

}  // namespace kdyno
