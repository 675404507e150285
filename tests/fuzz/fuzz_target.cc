#include "tests/fuzz/fuzz_target.h"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "absl/base/no_destructor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/file.h"

namespace kdyno::fuzz {
namespace {

std::map<std::string, FuzzTarget>& Registry() {
  static absl::NoDestructor<std::map<std::string, FuzzTarget>> targets;
  return *targets;
}

TempFolder EnterTempFolder() {
  TempFolder folder = TempFolder::Create().value();
  std::filesystem::current_path(folder.path());
  Require(WriteFile("own.op", "y[i] += x[i, j]").ok());
  return folder;
}

}  // namespace

const std::map<std::string, FuzzTarget>& FuzzTargets() { return Registry(); }

Registrar::Registrar(const char* name, FuzzTarget target) {
  Require(Registry().emplace(name, target).second);
}

void Require(bool holds, std::source_location place) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: this does not hold\n", place.file_name(), place.line());
  std::abort();
}

std::vector<std::string> LinesOf(std::string_view input) {
  return absl::StrSplit(absl::StripSuffix(input, "\n"), '\n');
}

bool ConfineFiles(std::string_view input) {
  static const TempFolder kFolder = EnterTempFolder();
  return !absl::StrContains(input, '/');
}

}  // namespace kdyno::fuzz
