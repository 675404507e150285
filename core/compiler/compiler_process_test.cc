#include "core/compiler/compiler_process.h"

#include <chrono>
#include <string>
#include <thread>

#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;
using testing::HasSubstr;

// A script in the compiler's place. A request that is empty is one byte, and `answer X` sends the
// product X.
CompilerProcess Scripted(const std::string& script) {
  return CompilerProcess({"/bin/sh", "-c",
                          R"(request() { head -c 1 >/dev/null; }
                             answer() { printf "\003\032\001$1" >&0; }
                             printf '\000' >&0; )" +
                              script});
}

// The product, or else the error.
std::string Ask(CompilerProcess& compiler, std::chrono::duration<double> timeout = 60s) {
  const absl::StatusOr<v1::CompileResponse> response = compiler.Compile({}, timeout);
  EXPECT_OK(response);
  return response.ok() ? response->product() + response->error() : "";
}

TEST(CompilerProcess, KeepsOneProgramForManyRequests) {
  CompilerProcess compiler = Scripted("request; answer a; request; answer b; request");
  EXPECT_EQ(Ask(compiler), "a");
  EXPECT_EQ(Ask(compiler), "b");
}

TEST(CompilerProcess, ACrashIsTheRequestsErrorWithTheLastWords) {
  CompilerProcess compiler = Scripted("request; echo 'LLVM ERROR: no' >&2; kill -KILL $$");
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(Ask(compiler), "the compiler ended on a signal (Killed): LLVM ERROR: no");
  }
}

TEST(CompilerProcess, AUsedProgramsEndIsNotChargedToTheRequest) {
  CompilerProcess compiler = Scripted("request; answer a");
  for (int i = 0; i < 3; ++i) EXPECT_EQ(Ask(compiler), "a");
}

TEST(CompilerProcess, BoundsTheTimeAndThenStartsAnew) {
  CompilerProcess compiler = Scripted("request; answer a; printf '\\077' >&0; exec sleep 600");
  EXPECT_EQ(Ask(compiler), "a");
  EXPECT_THAT(Ask(compiler, 20ms), HasSubstr("the compiler took more than 20"));
  EXPECT_EQ(Ask(compiler), "a");
}

TEST(CompilerProcess, BoundsTheTimeOfARequestThatIsNeverRead) {
  v1::CompileRequest request;
  request.set_entry(std::string(10 << 20, 'x'));
  ASSERT_OK_AND_ASSIGN(const auto response, Scripted("exec sleep 600").Compile(request, 20ms));
  EXPECT_THAT(response.error(), HasSubstr("took more than"));
}

TEST(CompilerProcess, MuchOutputDoesNotBlockIt) {
  CompilerProcess compiler = Scripted("request; head -c 500000 /dev/zero; answer a; request");
  EXPECT_EQ(Ask(compiler), "a");
}

TEST(CompilerProcess, AStopEndsTheWait) {
  std::stop_source stop;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(20ms);
    stop.request_stop();
  });
  EXPECT_THAT(Scripted("exec sleep 600").Compile({}, 600s, stop.get_token()),
              FailsWith("interrupted"));
}

TEST(CompilerProcess, AProgramThatCannotStartFailsTheCall) {
  EXPECT_THAT(CompilerProcess().Compile({}, 60s), FailsWith("kdyno-compiler is missing"));
  EXPECT_THAT(CompilerProcess({"/bin/sh", "-c", "echo no libz >&2; exit 127"}).Compile({}, 60s),
              FailsWith("cannot start /bin/sh: it exited with status 127: no libz"));
}

}  // namespace
}  // namespace kdyno
