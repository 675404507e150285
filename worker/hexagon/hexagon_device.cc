#include "worker/hexagon/hexagon_device.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/process.h"
#include "core/base/status_macros.h"
#include "core/hexagon/simulator.h"
#include "core/target/target.h"
#include "worker/hexagon/address_space.h"
#include "worker/hexagon/hexagon_rig.h"
#include "worker/measure/core_device.h"
#include "worker/measure/machine.h"
#include "worker/measure/measure_group.h"
#include "worker/measure/memory_limit.h"

namespace kdyno {
namespace {

// The harness needs the first.
constexpr int kVersions[] = {67, 68, 69, 71, 73, 75, 79, 81};
constexpr int kFirstWithVectorFloats = 68;

// "7.2", from "qemu-hexagon version 7.2.22 (Debian ...)". A patch changes no count.
absl::StatusOr<std::string> ReleaseOf(const std::filesystem::path& qemu) {
  const std::string command[] = {qemu, "-version"};
  KDYNO_ASSIGN_OR_RETURN(const Completion end, RunToCompletion(command, std::chrono::seconds(30)));
  const std::vector<std::string> words = absl::StrSplit(end.output, absl::ByAnyChar(" .\n"));
  const auto version = std::ranges::find(words, "version");
  if (end.wait_status == 0 && words.end() - version > 2) return version[1] + "." + version[2];
  return absl::FailedPreconditionError(absl::StrCat(
      "`", qemu.native(), " -version` names no version: install QEMU 7.2 or later for user mode"));
}

// QEMU cannot be asked, but it refuses a program for a version that it lacks.
absl::StatusOr<int> NewestVersion(HexagonRig rig) {
  int newest = 0;
  for (const int version : kVersions) {
    const absl::Status status = rig.Try(version);
    if (!status.ok() && newest == 0) {
      return absl::FailedPreconditionError(
          absl::StrCat("the simulator does not start in the sandbox, for which it must be QEMU 7.2 "
                       "or later: ",
                       absl::StripAsciiWhitespace(status.message())));
    }
    if (!status.ok()) break;
    newest = version;
  }
  return newest;
}

absl::StatusOr<Target> TargetOf(int version) {
  StringList attributes = {absl::StrCat("+hvxv", version), "+hvx-length128b"};
  // QEMU's HVX has only integers, and LLVM would assume more.
  if (version >= kFirstWithVectorFloats) attributes.emplace_back("-hvx-qfloat");
  return Target::Create({{"kind", "hexagon"},
                         {"mtriple", "hexagon"},
                         {"mcpu", absl::StrCat("hexagonv", version)},
                         {"mattr", std::move(attributes)}});
}

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> CreateHexagonDevice(DeviceOptions options,
                                                            const std::vector<int>& cpus) {
  KDYNO_ASSIGN_OR_RETURN(const std::filesystem::path qemu, FindHexagonSimulator());
  KDYNO_ASSIGN_OR_RETURN(const std::string release, ReleaseOf(qemu));
  const auto simulator = std::make_shared<Simulator>();
  simulator->program = UniqueFd(open(qemu.c_str(), O_PATH | O_CLOEXEC));
  if (!simulator->program.valid())
    return absl::ErrnoToStatus(errno, "cannot open " + qemu.native());

  CoreUse use = {.make_rig = [simulator](SandboxHost host, const std::vector<int>& leased) {
    return std::make_unique<HexagonRig>(std::move(host), *simulator, leased[0]);
  }};
  KDYNO_ASSIGN_OR_RETURN(use.cpus, ChooseCpus(cpus));
  Zygote::Options zygote = {.profile = SandboxProfile::kHexagon,
                            .readable_paths = options.readable_paths};
  zygote.readable_paths.insert(zygote.readable_paths.begin(), qemu);
  KDYNO_ASSIGN_OR_RETURN(use.zygote, Zygote::Start(options.zygote_program, zygote));
  const SandboxHost host = {.zygote = use.zygote.get(),
                            .scratch_folder = std::filesystem::absolute(options.scratch_folder)};
  KDYNO_ASSIGN_OR_RETURN(simulator->newest_version,
                         NewestVersion(HexagonRig(host, *simulator, use.cpus[0])));

  KDYNO_ASSIGN_OR_RETURN(const Target target, TargetOf(simulator->newest_version));
  use.info.set_target(target.ToJson());
  use.info.set_device_model(
      absl::StrCat("Hexagon V", simulator->newest_version, " simulated by QEMU ", release));
  use.info.set_memory_bytes(
      std::min(kMostHexagonTensorBytes, UsableMemoryBytes() / kMemoryPerTensorByte));
  use.info.set_slots(static_cast<int>(use.cpus.size()));
  return CreateCoreDevice(std::move(options), std::move(use));
}

}  // namespace kdyno
