#include "worker/cpu/cpu_device.h"

#include "core/base/digest.h"
#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "core/runner/runner_contract.h"

namespace kdyno {
namespace {

class CpuFixture : public RunnerFixture {
 public:
  CpuFixture() {
    const std::string library = *ReadFile("worker/cpu/test_kernels");
    digest_ = DigestOf(library);
    EXPECT_OK(WriteFile(artifacts_.path() / digest_, library));
    device_ = *CreateCpuDevice(Options());
  }

  DeviceOptions Options() const {
    return {.zygote_program = "worker/sandbox/kdyno-zygote",
            .artifact_folder = artifacts_.path(),
            .scratch_folder = scratch_.path(),
            .allow_unconfined = true};
  }

  Runner& runner() override { return *device_; }

  RunnerInput InputThat(Behaviour behaviour) override {
    RunnerInput input;
    input.mutable_kernel()->set_artifact(digest_);
    input.mutable_kernel()->set_entry(behaviour == Behaviour::kSucceeds  ? "Succeeds"
                                      : behaviour == Behaviour::kCrashes ? "Crashes"
                                                                         : "Hangs");
    input.mutable_limits()->set_timeout_s(600);
    return input;
  }

 private:
  TempFolder artifacts_ = *TempFolder::Create();
  TempFolder scratch_ = *TempFolder::Create();
  std::string digest_;
  std::unique_ptr<Device> device_;
};

std::unique_ptr<RunnerFixture> MakeCpuFixture() { return std::make_unique<CpuFixture>(); }

INSTANTIATE_TEST_SUITE_P(CpuDevice, RunnerContract, testing::Values(&MakeCpuFixture));

TEST(CpuDevice, ItsOwnFailureIsAnErrorAndNoVerdict) {
  CpuFixture fixture;
  RunnerInput input = fixture.InputThat(RunnerFixture::Behaviour::kSucceeds);
  input.mutable_kernel()->set_artifact(DigestOf("never downloaded"));
  ASSERT_OK_AND_ASSIGN(const RunnerFutures futures, fixture.runner().Run({&input, 1}));
  EXPECT_THAT(futures[0]->Result(), FailsWith("lacks the artifact"));
}

TEST(CpuDevice, RefusesOptionsThatThisMachineCannotMeet) {
  const CpuFixture fixture;
  DeviceOptions options = fixture.Options();
  EXPECT_THAT(CreateCpuDevice(options, {1000}), FailsWith("CPU 1000"));
  options.readable_paths = {"no/such/folder"};
  EXPECT_THAT(CreateCpuDevice(options), FailsWith("--allow-read no/such/folder"));
}

}  // namespace
}  // namespace kdyno
