#include "client/build/ptxas_log.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kdyno {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

constexpr char kLog[] = R"(ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function '_ZN2ns4fillILi2EEEvPf' for 'sm_80'
ptxas info    : Function properties for _ZN2ns4fillILi2EEEvPf
    8 bytes stack frame, 24 bytes spill stores, 32 bytes spill loads
ptxas info    : Compiling entry function '_ZN2ns4fillILi1EEEvPf' for 'sm_80'
ptxas info    : Compiling entry function 'plain' for 'sm_80'
ptxas info    : Function properties for plain
ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
)";

TEST(KernelsInLog, FindsAnEntryByItsName) {
  EXPECT_THAT(KernelsInLog(kLog), SizeIs(3));
  EXPECT_THAT(KernelsInLog(kLog, "plain"), ElementsAre(AssembledKernel{"plain", 0}));
  EXPECT_THAT(KernelsInLog(kLog, "ns::fill<2>"), SizeIs(2));
  EXPECT_THAT(KernelsInLog(kLog, "ns::fil"), SizeIs(0));
}

TEST(KernelsInLog, NvrtcsWordSettlesAnInstance) {
  const std::string symbol = "_ZN2ns4fillILi2EEEvPf";
  EXPECT_THAT(KernelsInLog(std::string(kInstancePrefix) + symbol + "\n" + kLog, "ns::fill<1+1>"),
              ElementsAre(AssembledKernel{symbol, 24}));
}

}  // namespace
}  // namespace kdyno
