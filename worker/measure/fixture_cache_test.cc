#include "worker/measure/fixture_cache.h"

#include "gtest/gtest.h"

namespace kdyno {
namespace {

std::shared_ptr<const Fixture> OfSize(size_t bytes) {
  return std::make_shared<const Fixture>(Fixture{.sets = {{.inputs = {Bytes(bytes, 'x')}}}});
}

TEST(FixtureCache, TheLeastRecentlyUsedGoes) {
  FixtureCache cache(100);
  cache.Insert("a", OfSize(40));
  cache.Insert("b", OfSize(40));
  EXPECT_NE(cache.Find("a"), nullptr);
  cache.Insert("c", OfSize(40));
  EXPECT_NE(cache.Find("a"), nullptr);
  EXPECT_EQ(cache.Find("b"), nullptr);
  EXPECT_NE(cache.Find("c"), nullptr);
}

TEST(FixtureCache, AGiantStaysUntilTheNextComes) {
  FixtureCache cache(100);
  cache.Insert("giant", OfSize(101));
  EXPECT_NE(cache.Find("giant"), nullptr);
  cache.Insert("a", OfSize(40));
  EXPECT_EQ(cache.Find("giant"), nullptr);
}

}  // namespace
}  // namespace kdyno
