#include "core/target/arm_cores.h"

#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "core/target/processor.h"

namespace kdyno {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

constexpr char kA55[] = "0xd05";
constexpr char kA76[] = "0xd0b";

// A made-up machine's /proc and /sys.
class ArmCoresTest : public testing::Test {
 protected:
  void Write(const std::string& name, std::string_view contents) {
    EXPECT_OK(CreateFolder((root_.path() / name).parent_path()));
    EXPECT_OK(WriteFile(root_.path() / name, contents));
  }

  void AddCore(std::string_view part, int capacity = 0, int megahertz = 0) {
    const std::string folder = absl::StrCat("sys/devices/system/cpu/cpu", count_);
    absl::StrAppend(&cpuinfo_, "processor\t: ", count_++,
                    "\nBogoMIPS\t: 48.00\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\n"
                    "CPU architecture: 8\nCPU variant\t: 0x4\nCPU part\t: ",
                    part, "\nCPU revision\t: 0\n\n");
    Write("proc/cpuinfo", cpuinfo_ + "Revision\t: d04170\n");
    if (capacity > 0) Write(folder + "/cpu_capacity", absl::StrCat(capacity, "\n"));
    if (megahertz > 0)
      Write(folder + "/cpufreq/cpuinfo_max_freq", absl::StrCat(megahertz, "000\n"));
  }

  ArmCores Read() const { return ReadArmCores(root_.path()); }
  std::vector<int> Alike(const std::vector<int>& cpus) const { return FastestAlike(Read(), cpus); }

  const TempFolder root_ = TempFolder::Create().value();
  std::string cpuinfo_;
  int count_ = 0;
};

TEST_F(ArmCoresTest, NamesEachCoreByItsChipAndClock) {
  using std::string_view_literals::operator""sv;
  Write("proc/device-tree/compatible", "radxa,rock-5b\0rockchip,rk3588\0"sv);
  AddCore(kA55, 414, 1800);
  AddCore(kA76, 1024, 2400);
  EXPECT_EQ(Read().at(0).model, "rockchip,rk3588 at 1.8 GHz (cortex-a55)");
  EXPECT_EQ(Read().at(1).model, "rockchip,rk3588 at 2.4 GHz (cortex-a76)");
  EXPECT_EQ(Read().at(1).name, "cortex-a76");
}

TEST_F(ArmCoresTest, AServerGoesByItsCoresDesign) {
  AddCore("0xd0c");
  EXPECT_EQ(Read().at(0).model, "Arm 0x41/0xd0c (neoverse-n1)");
}

TEST_F(ArmCoresTest, KeepsTheBigCoresWhereverTheyAre) {
  AddCore(kA76, 1024, 2304);
  AddCore(kA76, 1002, 2256);
  AddCore(kA55, 414, 1800);
  AddCore(kA55, 414, 1800);
  EXPECT_THAT(Alike({3, 2, 1, 0}), ElementsAre(1, 0));
  EXPECT_THAT(Alike({2, 3}), ElementsAre(2, 3));
}

TEST_F(ArmCoresTest, OneDesignAtTwoClocksIsTwoKinds) {
  AddCore(kA76, 0, 2840);
  AddCore(kA76, 0, 2420);
  EXPECT_THAT(Alike({0, 1}), ElementsAre(0));
}

TEST_F(ArmCoresTest, OtherMachinesKeepAllTheirCores) {
  Write("proc/cpuinfo", "processor\t: 0\nmodel name\t: AMD EPYC\n\nprocessor\t: 1\n\n");
  EXPECT_THAT(Read(), IsEmpty());
  EXPECT_THAT(Alike({1, 0}), ElementsAre(1, 0));
}

TEST(ArmFeaturesTest, TellsWhatIsThereAndWhatIsNot) {
  // fp, asimd, evtstrm, crc32 and cpuid: a Cortex-A72 that was built without cryptography.
  const auto features = ArmFeatures(0x887, 1 << 13);
  for (const char* name : {"neon", "crc", "i8mm"})
    EXPECT_THAT(features, Contains(Pair(name, true)));
  for (const char* name : {"aes", "dotprod", "sve", "bf16"}) {
    EXPECT_THAT(features, Contains(Pair(name, false)));
  }
}

TEST(ArmFeaturesTest, UsesLlvmsNames) {
  for (const auto& [name, present] : ArmFeatures(0, 0)) {
    EXPECT_THAT(KnownFeatures("aarch64"), Contains(name));
  }
}

}  // namespace
}  // namespace kdyno
