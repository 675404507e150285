// The Runner contract, on the C++ client with a real coordinator and a real worker behind it.
#include <fcntl.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/farm.h"
#include "core/base/file.h"
#include "core/base/process.h"
#include "core/base/unique_fd.h"
#include "core/runner/runner_contract.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

constexpr char kKernels[] = R"(
  void succeeds(float* y) { *y = 1; }
  void crashes(float* y) { __builtin_trap(); }
  void hangs(float* y) { for (volatile int spin = 1; spin;) {} }
)";

std::string CompileKernels(const fs::path& folder) {
  const fs::path source = folder / "kernels.c", library = folder / "kernels.so";
  CHECK_OK(WriteFile(source, kKernels));
  const std::vector<std::string> command = {
      absl::StrCat(std::getenv("KDYNO_TOOLCHAIN"), "/bin/clang"),
      "-shared",
      "-fPIC",
      source,
      "-o",
      library};
  const Completion build = RunToCompletion(command, std::chrono::minutes(1)).value();
  CHECK_EQ(build.wait_status, 0) << build.output;
  return ReadFile(library).value();
}

class FarmFixture final : public RunnerFixture {
 public:
  FarmFixture() {
    // The programs look for one another in one folder.
    for (const std::string_view program : absl::StrSplit(std::getenv("PROGRAMS"), ' ')) {
      fs::copy(program, folder_.path());
    }
    const std::string address = AwaitAddress(Start("kdyno-coordinator", "--listen=127.0.0.1:0"));
    Start("kdyno-worker", "--coordinator=" + address);
    farm_ = Farm::Connect({.address = address}).value();
    artifact_ = farm_->AddArtifact(CompileKernels(folder_.path()));
  }

  ~FarmFixture() override {
    farm_.reset();
    for (const pid_t pid : processes_ | std::views::reverse) {
      kill(pid, SIGKILL);
      waitpid(pid, nullptr, 0);
    }
  }

  Runner& runner() override { return *farm_; }

  RunnerInput InputThat(Behaviour behaviour) override {
    RunnerInput input;
    input.mutable_kernel()->set_artifact(artifact_);
    input.mutable_kernel()->set_entry(behaviour == Behaviour::kSucceeds  ? "succeeds"
                                      : behaviour == Behaviour::kCrashes ? "crashes"
                                                                         : "hangs");
    v1::Tensor& output = *input.add_arguments()->mutable_tensor();
    output.set_dtype("f32");
    output.set_role(v1::ROLE_OUT);
    input.mutable_limits()->set_timeout_s(600);
    return input;
  }

 private:
  // Returns the file that holds the program's output.
  fs::path Start(const std::string& program, const std::string& flag) {
    fs::path log = folder_.path() / (program + ".log");
    const UniqueFd fd(open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    const std::vector<std::string> command = {folder_.path() / program, flag, "--data",
                                              folder_.path() / "data"};
    processes_.push_back(Spawn(command, {.output_fd = fd.get()}).value());
    return log;
  }

  std::string AwaitAddress(const fs::path& log) const {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
      const std::string output = ReadFile(log).value();
      for (std::string_view line : absl::StrSplit(output, '\n')) {
        if (output.ends_with('\n') && absl::ConsumePrefix(&line, "listening on ")) {
          return std::string(line);
        }
      }
      CHECK_EQ(waitpid(processes_.back(), nullptr, WNOHANG), 0) << output;
    }
  }

  const TempFolder folder_ = TempFolder::Create().value();
  std::vector<pid_t> processes_;
  std::unique_ptr<Farm> farm_;
  std::string artifact_;
};

std::unique_ptr<RunnerFixture> MakeFarmFixture() { return std::make_unique<FarmFixture>(); }

INSTANTIATE_TEST_SUITE_P(Farm, RunnerContract, testing::Values(&MakeFarmFixture));

}  // namespace
}  // namespace kdyno
