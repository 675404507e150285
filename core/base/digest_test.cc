#include "core/base/digest.h"

#include <openssl/evp.h>

#include <utility>

#include "gtest/gtest.h"

namespace kdyno {
namespace {

TEST(Digest, IsSha256InOneGoOrInParts) {
  const std::string abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  EXPECT_EQ(DigestOf("abc"), abc);
  Digester digester;
  digester.Add("a");
  digester.Add("bc");
  EXPECT_EQ(std::move(digester).Finish(), abc);
}

TEST(Digest, IsNeverMadeUpWhereOpenSslHasNoSha256) {
  // In a new process, which has not found the algorithm yet.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH((EVP_set_default_properties(nullptr, "provider=absent"), DigestOf("abc")),
               "cannot compute SHA-256");
}

TEST(Digest, NoPathPassesForOne) {
  EXPECT_TRUE(IsDigest(DigestOf("")));
  EXPECT_FALSE(IsDigest(DigestOf("").substr(1)));
  EXPECT_FALSE(IsDigest("../" + DigestOf("").substr(3)));
  EXPECT_FALSE(IsDigest(std::string(64, 'A')));
}

}  // namespace
}  // namespace kdyno
