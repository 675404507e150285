// kdyno-nvrtc: NVRTC with a compiler's command line. As a process of its own it can be killed when
// it takes too long, and its crash costs one candidate.
//
//   kdyno-nvrtc --version
//   kdyno-nvrtc [FLAG...] [--instantiate=NAME<ARGS>] FILE.cu -MD -MT TARGET -MF DEPFILE -o CUBIN
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/build/nvrtc.h"
#include "client/build/ptxas_log.h"
#include "core/base/file.h"
#include "core/base/input_file.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// NVRTC does not tell which files it reads. It opens them with fopen, which this program replaces.
std::set<std::string>* files_read = nullptr;

struct Call {
  std::string source;
  std::string instance;
  std::vector<std::string> flags;
  std::map<std::string, std::string> outputs;  // By flag.
};

Call ParseCall(const std::vector<std::string>& words) {
  Call call;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string_view word = words[i];
    if ((word == "-MT" || word == "-MF" || word == "-o") && i + 1 < words.size()) {
      call.outputs[std::string(word)] = words[++i];
    } else if (absl::ConsumePrefix(&word, "--instantiate=")) {
      call.instance = word;
    } else if (call.source.empty() && !word.starts_with('-')) {
      call.source = word;
    } else if (word != "-MD" && word != "-O3") {
      call.flags.emplace_back(word);
    }
  }
  return call;
}

// NVRTC takes a byte-order mark for code, so a file that has one gives way to a copy in memory.
FILE* WithoutMark(FILE* file, const char* path) {
  std::string start(kByteOrderMark.size(), '\0');
  if (pread(fileno(file), start.data(), start.size(), 0) < 0 || start != kByteOrderMark)
    return file;
  const absl::StatusOr<std::string> text = ReadFile(path);
  FILE* copy = text.ok() ? fdopen(memfd_create("source", MFD_CLOEXEC), "r") : nullptr;
  if (copy == nullptr) return file;
  const bool copied =
      WriteAll(fileno(copy), PlainText(*text)).ok() && std::fseek(copy, 0, SEEK_SET) == 0;
  std::fclose(copied ? file : copy);
  return copied ? copy : file;
}

std::string Depfile(std::string rule, const std::set<std::string>& files) {
  rule += ":";
  for (const std::string& file : files) {
    absl::StrAppend(&rule, " ", absl::StrReplaceAll(file, {{" ", "\\ "}, {"$", "$$"}}));
  }
  return rule;
}

absl::Status Main(const std::vector<std::string>& words) {
  KDYNO_ASSIGN_OR_RETURN(const Nvrtc nvrtc, Nvrtc::Open());
  if (words == std::vector<std::string>{"--version"}) {
    std::cout << nvrtc.Version() << "\n";
    return absl::OkStatus();
  }
  Call call = ParseCall(words);
  if (call.source.empty() || call.outputs.size() != 3) {
    return absl::InvalidArgumentError("kdyno-nvrtc is a part of kdyno: use `kdyno build FILE.cu`");
  }

  std::set<std::string> files;
  files_read = &files;
  const absl::StatusOr<Nvrtc::Output> output =
      nvrtc.Compile(absl::StrCat("#include \"", call.source, "\"\n"), call.flags, call.instance);
  files_read = nullptr;
  KDYNO_RETURN_IF_ERROR(output.status());

  if (!output->symbol.empty()) std::cout << kInstancePrefix << output->symbol << "\n";
  std::cout << output->log;
  // If even the source went unseen, then so did the headers. With no depfile nothing is cached.
  if (files.contains(call.source)) {
    std::erase_if(files, [](const std::string& file) {
      return file.starts_with("/proc/") || file.starts_with("/sys/") || file.starts_with("/dev/");
    });
    KDYNO_RETURN_IF_ERROR(WriteFile(call.outputs["-MF"], Depfile(call.outputs["-MT"], files)));
  }
  return WriteFile(call.outputs["-o"], output->cubin);
}

}  // namespace
}  // namespace kdyno

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" FILE* fopen(const char* path, const char* mode) {
  static const auto real_fopen = reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"));
  FILE* file = real_fopen(path, mode);
  if (file == nullptr || mode[0] != 'r' || kdyno::files_read == nullptr) return file;
  kdyno::files_read->insert(path);
  return kdyno::WithoutMark(file, path);
}

int main(int argc, char** argv) {
  const absl::Status status = kdyno::Main({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
