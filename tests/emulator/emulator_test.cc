// The property tests show that it runs right code. These show that it finds wrong code.
#include "tests/emulator/emulator.h"

#include <array>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "tests/emulator/numbers.h"

namespace emulator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class EmulatorTest : public testing::Test {
 protected:
  // Returns the fault, if any. A thread has its number in %t, and the addresses of its word of
  // `words_` in %g and of its word of shared memory in %s.
  std::string FaultOf(std::string_view body, uint32_t threads = 32, uint32_t blocks = 1) {
    const std::string ptx = absl::StrCat(R"(.visible .entry k(.param .u64 k_param_0) {
        mov.u32 %t, %tid.x;  mul.wide.u32 %offset, %t, 4;  ld.param.b64 %base, [k_param_0];
        add.s64 %g, %base, %offset;  mov.b64 %s, shared$;  add.s64 %s, %s, %offset;)",
                                         body, " ret; }");
    const auto start = reinterpret_cast<uintptr_t>(words_.data());
    try {
      emulator::Run(ParsePtx(ptx).at("k"),
                    {blocks, threads, 512, {start}, {{start, sizeof words_}}});
      return "";
    } catch (const Fault& fault) {
      return fault.what();
    }
  }

  alignas(16) std::array<uint32_t, 64> words_ = {};
};

TEST_F(EmulatorTest, OnlyABarrierOrdersAWriteAndAnotherThreadsRead) {
  const auto exchange = [](std::string_view between) {
    return absl::StrCat("st.shared.b32 [%s], %t;", between,
                        "xor.b64 %s, %s, 4; ld.shared.b32 %v, [%s]; st.global.b32 [%g], %v;");
  };
  EXPECT_EQ(FaultOf(exchange("bar.sync 0;"), 64), "");
  EXPECT_THAT(std::span(words_).last(3), ElementsAre(60, 63, 62));
  EXPECT_THAT(FaultOf(exchange("shfl.sync.bfly.b32 %v, %t, 1, 31, -1;")),
              HasSubstr("race on shared memory with a write by thread 1"));
}

TEST_F(EmulatorTest, FindsAWriteThatRacesWithAnEarlierRead) {
  EXPECT_THAT(FaultOf("st.shared.b32 [%s], %t; bar.sync 0; ld.shared.b32 %v, [shared$+124];"
                      "st.shared.b32 [%s], %v;"),
              HasSubstr("race on shared memory with a read by threads of block 0"));
}

TEST_F(EmulatorTest, NothingOrdersBlocks) {
  EXPECT_THAT(FaultOf("bar.sync 0; st.global.b32 [%g], %t; bar.sync 0;", 32, 2),
              HasSubstr("race on global memory with a write by thread 0 of block 0"));
  EXPECT_THAT(FaultOf("ld.global.nc.b32 %v, [%g]; st.global.b32 [%g], %t;"), HasSubstr("race"));
}

TEST_F(EmulatorTest, ACopyArrivesOnlyOnceItsGroupIsWaitedFor) {
  const auto read_after = [&](std::string_view steps) {
    return FaultOf(
        absl::StrCat("cp.async.ca.shared.global [%s], [%g], 4;", steps, "ld.shared.b32 %v, [%s];"));
  };
  EXPECT_EQ(read_after("cp.async.commit_group; cp.async.wait_group 0;"), "");
  EXPECT_EQ(read_after("cp.async.commit_group; cp.async.commit_group; cp.async.wait_group 1;"), "");
  for (const char* steps : {"cp.async.commit_group; cp.async.wait_group 1;",
                            "cp.async.wait_group 0;", "cp.async.commit_group; bar.sync 0;"}) {
    EXPECT_THAT(read_after(steps), HasSubstr("a copy that nobody waited for")) << steps;
  }
}

TEST_F(EmulatorTest, FindsBadAccesses) {
  EXPECT_THAT(FaultOf("ld.shared.b32 %v, [%s];"), HasSubstr("nobody has written"));
  EXPECT_THAT(FaultOf("ld.global.v2.b32 {%a, %b}, [%g];"),
              HasSubstr("misaligned address: thread 1"));
  EXPECT_THAT(FaultOf("ld.global.b32 %v, [%g+4];", 64), HasSubstr("out of bounds: thread 63"));
  EXPECT_THAT(FaultOf("st.shared.b32 [%s+-4], %t;"), HasSubstr("out of bounds: thread 0"));
}

TEST_F(EmulatorTest, AllMustReachABarrierOrAWarpsInstruction) {
  for (const char* instruction : {"bar.sync 0;", "shfl.sync.bfly.b32 %v, %t, 1, 31, -1;"}) {
    EXPECT_THAT(FaultOf(absl::StrCat("setp.eq.s32 %p, %t, 5; @%p bra $end;", instruction, "$end:")),
                HasSubstr("thread 5 does not arrive"));
  }
  EXPECT_THAT(FaultOf("shfl.sync.bfly.b32 %v, %t, 1, 31, -1;", 40), HasSubstr("not whole"));
}

TEST_F(EmulatorTest, GuessesAtNothing) {
  for (const char* body : {"ex2.approx.f32 %v, %t;", "add.rz.f32 %v, %t, %t;",
                           "mov.u32 %v, %tid.y;", "ld.volatile.global.b32 %v, [%g];"}) {
    EXPECT_THAT(FaultOf(body), HasSubstr("is not emulated")) << body;
  }
}

TEST(NumbersTest, HalvesRoundToNearestEven) {
  const Type f16 = *Type::Named("f16");
  EXPECT_EQ(f16.Encode(1 + 0x1p-11), 0x3c00);
  EXPECT_EQ(f16.Encode(1 + 0x3p-11), 0x3c02);
  EXPECT_EQ(f16.Encode(65520), 0x7c00);
  for (const Type type : {f16, *Type::Named("bf16")}) {
    for (uint64_t bits = 0; bits < 1 << 16; ++bits) {
      if (!std::isnan(type.Decode(bits))) ASSERT_EQ(type.Encode(type.Decode(bits)), bits);
    }
  }
}

}  // namespace
}  // namespace emulator
