#include "server/rpc/listen_address.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "core/base/status_matchers.h"
#include "core/base/unique_fd.h"

namespace kdyno {
namespace {

TEST(ListenAddress, ReadsBackWhatItWrites) {
  for (const char* text : {"127.0.0.1:50051", "localhost:0", "[::1]:65535"}) {
    ASSERT_OK_AND_ASSIGN(const ListenAddress address, ListenAddress::Parse(text));
    EXPECT_EQ(address.ToString(), text);
  }
}

TEST(ListenAddress, RefusesAnythingElse) {
  for (const char* text : {"", "50051", ":50051", "host", "host:", "host:-1", "host:65536",
                           "::1:80", "[host]:80", "[host:80", "unix:/path"}) {
    EXPECT_THAT(ListenAddress::Parse(text), FailsWith("is not HOST:PORT")) << text;
  }
}

TEST(TryToListen, TellsLoopbackFromTheNetwork) {
  EXPECT_EQ(TryToListen({"127.0.0.2", 0}).value(), Reach::kLoopback);
  EXPECT_EQ(TryToListen({"0.0.0.0", 0}).value(), Reach::kNetwork);
}

TEST(NamesLoopback, TrustsNoNameButLocalhost) {
  for (const char* host :
       {"localhost", "LocalHost:80", "127.0.0.1:8080", "127.1.2.3", "[::1]", "[::1]:1"}) {
    EXPECT_TRUE(NamesLoopback(host)) << host;
  }
  for (const char* host : {"", "example.org", "localhost.example.org:80", "127.0.0.1.example.org",
                           "192.0.2.1:80", "[::2]"}) {
    EXPECT_FALSE(NamesLoopback(host)) << host;
  }
}

TEST(TryToListen, FindsAPortBusyEvenIfItsOwnerWouldShareIt) {
  const UniqueFd fd(socket(AF_INET, SOCK_STREAM, 0));
  const int on = 1;
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(setsockopt(fd.get(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof on), 0);
  ASSERT_EQ(bind(fd.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(listen(fd.get(), 1), 0);
  ASSERT_EQ(getsockname(fd.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  EXPECT_THAT(TryToListen({"127.0.0.1", ntohs(address.sin_port)}), FailsWith("port is in use"));
}

}  // namespace
}  // namespace kdyno
