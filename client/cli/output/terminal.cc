#include "client/cli/output/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "client/cli/exit_status.h"
#include "core/base/file.h"

namespace kdyno {
namespace {

constexpr size_t kBarWidth = 20;

size_t Columns() {
  winsize size = {};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// Writes to standard error, over any bar.
void Overwrite(std::string_view text) {
  WriteAll(STDERR_FILENO, absl::StrCat(CanDraw() ? "\r\x1b[K" : "", text)).IgnoreError();
}

}  // namespace

void Print(std::string_view text) {
  Overwrite("");
  // A full disk must not pass for success.
  if (const absl::Status written = WriteAll(STDOUT_FILENO, text); !written.ok()) {
    Say(absl::StrCat("standard output: ", written.message()));
    _exit(static_cast<int>(ExitStatus::kWrongCall));
  }
}

void Say(std::string_view message) { Overwrite(absl::StrCat("kdyno: ", message, "\n")); }

std::string Counted(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

bool CanDraw() {
  static const bool kCanDraw =
      isatty(STDERR_FILENO) && absl::NullSafeStringView(std::getenv("TERM")) != "dumb";
  return kCanDraw;
}

void DrawBar(std::string_view activity, double fraction, std::string_view detail) {
  if (!CanDraw()) return;
  const auto filled = static_cast<size_t>(kBarWidth * std::clamp(fraction, 0.0, 1.0));
  const std::string line = absl::StrCat(activity, " [", std::string(filled, '#'),
                                        std::string(kBarWidth - filled, '.'), "] ", detail);
  // A line that wraps cannot be erased.
  Overwrite(line.substr(0, Columns() - 1));
}

ProgressBar::ProgressBar(std::string_view activity, size_t total)
    : activity_(activity), total_(total) {
  const MutexLock lock(mutex_);
  Draw();
}

ProgressBar::~ProgressBar() { Overwrite(""); }

void ProgressBar::Advance() {
  const MutexLock lock(mutex_);
  done_ = std::min(done_ + 1, total_);
  Draw();
}

void ProgressBar::Draw() {
  if (total_ == 0) return;
  DrawBar(activity_, static_cast<double>(done_) / static_cast<double>(total_),
          absl::StrCat(done_, "/", total_));
}

}  // namespace kdyno
