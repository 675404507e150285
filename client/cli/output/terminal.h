// Standard output holds a command's answer, and standard error all else.
#ifndef KDYNO_CLIENT_CLI_OUTPUT_TERMINAL_H_
#define KDYNO_CLIENT_CLI_OUTPUT_TERMINAL_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/mutex.h"

namespace kdyno {

// Writes to standard output at once.
void Print(std::string_view text);

// Writes "kdyno: MESSAGE" as a line of standard error.
void Say(std::string_view message);

// "1 trial", "2 trials".
std::string Counted(int64_t count, std::string_view noun);

// Whether standard error is a terminal, on which a line can be drawn again.
bool CanDraw();

// Draws "ACTIVITY [###...] DETAIL" over the last bar, if it can. Whatever is written next erases
// it.
void DrawBar(std::string_view activity, double fraction, std::string_view detail);

// A bar on standard error, if that is a terminal, until destruction. Thread-safe.
class ProgressBar {
 public:
  // `activity` must outlive it.
  ProgressBar(std::string_view activity, size_t total);
  ~ProgressBar();

  void Advance();

 private:
  void Draw() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string_view activity_;
  const size_t total_;
  Mutex mutex_;
  size_t done_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_OUTPUT_TERMINAL_H_
