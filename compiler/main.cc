// kdyno-compiler, the one program that holds LLVM's code generators and lld. CompilerProcess starts
// it, with a socket as its standard input.
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "compiler/answer.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/util/delimited_message_util.h"

namespace kdyno {
namespace {

constexpr int kChannel = STDIN_FILENO;

// Ends this process as soon as its parent has ended, even in a compilation that never would.
void WatchParent() {
  pollfd hang_up = {.fd = kChannel};
  TEMP_FAILURE_RETRY(poll(&hang_up, 1, -1));
  _exit(0);
}

int Main() {
  if (struct stat info; fstat(kChannel, &info) != 0 || !S_ISSOCK(info.st_mode)) {
    std::fputs("kdyno-compiler is started by kdyno itself: see `kdyno emit --help`\n", stderr);
    return 2;
  }
  const rlimit no_core_dumps = {};
  setrlimit(RLIMIT_CORE, &no_core_dumps);
  std::thread(WatchParent).detach();

  google::protobuf::io::FileInputStream requests(kChannel);
  v1::CompileResponse response;
  while (google::protobuf::util::SerializeDelimitedToFileDescriptor(response, kChannel)) {
    v1::CompileRequest request;
    if (!google::protobuf::util::ParseDelimitedFromZeroCopyStream(&request, &requests, nullptr)) {
      break;
    }
    response = Answer(request);
  }
  return 0;
}

}  // namespace
}  // namespace kdyno

int main() { return kdyno::Main(); }
