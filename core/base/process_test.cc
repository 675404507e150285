#include "core/base/process.h"

#include <fcntl.h>

#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/child_process.h"
#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "core/base/unique_fd.h"

namespace kdyno {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

std::vector<std::string> Shell(const std::string& script) { return {"/bin/sh", "-c", script}; }

bool EndsSoon(std::string_view pid) {
  for (int i = 0; i < 2000; ++i) {
    const auto stat = ReadFile(absl::StrCat("/proc/", absl::StripAsciiWhitespace(pid), "/stat"));
    if (!stat.ok() || absl::StrContains(*stat, ") Z ")) return true;
    std::this_thread::sleep_for(5ms);
  }
  return false;
}

TEST(RunToCompletion, GivesBothOutputsAndTheExit) {
  ASSERT_OK_AND_ASSIGN(const Completion completion,
                       RunToCompletion(Shell("echo out; echo err >&2; exit 3"), 60s));
  EXPECT_EQ(completion.output, "out\nerr\n");
  EXPECT_EQ(DescribeExit(completion.wait_status), "exited with status 3");
}

TEST(RunToCompletion, KeepsOnlyTheStartOfALongOutput) {
  ASSERT_OK_AND_ASSIGN(const Completion completion,
                       RunToCompletion(Shell("head -c 5000000 /dev/zero"), 60s));
  EXPECT_EQ(completion.wait_status, 0);
  EXPECT_LT(completion.output.size(), 100'000);
}

TEST(RunToCompletion, AStopKillsTheWholeGroup) {
  ASSERT_OK_AND_ASSIGN(const TempFolder folder, TempFolder::Create());
  const std::string pid_file = folder.path() / "pid";
  std::stop_source stop;
  const std::jthread stopper([&](const std::stop_token& over) {
    while (ReadFile(pid_file).value_or("").empty() && !over.stop_requested()) {
      std::this_thread::sleep_for(1ms);
    }
    stop.request_stop();
  });
  EXPECT_THAT(
      RunToCompletion(Shell("sleep 600 & echo $! >" + pid_file + "; wait"), 60s, stop.get_token()),
      FailsWith("interrupted"));
  ASSERT_OK_AND_ASSIGN(const std::string pid, ReadFile(pid_file));
  EXPECT_TRUE(EndsSoon(pid));
}

TEST(RunToCompletion, TimesOutEvenIfTheProgramClosedItsOutput) {
  EXPECT_EQ(RunToCompletion(Shell("exec sleep 600 >&- 2>&-"), 50ms).status().code(),
            absl::StatusCode::kDeadlineExceeded);
}

TEST(RunToCompletion, PassesOnNoOtherDescriptor) {
  const UniqueFd inheritable(fcntl(STDERR_FILENO, F_DUPFD, 50));
  ASSERT_TRUE(inheritable.valid());
  ASSERT_OK_AND_ASSIGN(
      const Completion completion,
      RunToCompletion(Shell(absl::StrCat("test ! -e /proc/self/fd/", inheritable.get())), 60s));
  EXPECT_EQ(completion.wait_status, 0);
}

TEST(RunToCompletion, NamesAMissingProgram) {
  const std::string command[] = {"/no/such/program"};
  EXPECT_THAT(RunToCompletion(command, 60s), FailsWith("cannot run /no/such/program"));
}

ChildProcess::Exit AwaitExit(ChildProcess& child) {
  while (!child.Poll()) std::this_thread::sleep_for(1ms);
  return *child.Poll();
}

TEST(ChildProcess, ReadsItsInputAndLeavesItsLastWords) {
  ASSERT_OK_AND_ASSIGN(Pipe input, Pipe::Create());
  ASSERT_OK_AND_ASSIGN(const auto child,
                       ChildProcess::Start(Shell("cat; exit 4"), {.input_fd = input.reader.get()}));
  ASSERT_OK(WriteAll(input.writer.get(), "goodbye\n"));
  input.writer.Close();
  const ChildProcess::Exit exit = AwaitExit(*child);
  EXPECT_TRUE(exit.failed);
  EXPECT_EQ(exit.description, "exited with status 4: goodbye");
}

TEST(ChildProcess, MayEndWithTheThreadThatStartedIt) {
  absl::StatusOr<std::unique_ptr<ChildProcess>> child;
  std::thread([&] {
    child = ChildProcess::Start(Shell("exec sleep 600"), {.lifetime = Lifetime::kEndsWithThread});
  }).join();
  ASSERT_OK(child);
  EXPECT_EQ(AwaitExit(**child).description, "ended on a signal (Killed)");
}

}  // namespace
}  // namespace kdyno
