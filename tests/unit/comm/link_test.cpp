#include "comm/link.h"

#include <gtest/gtest.h>

#include "support/errors.h"

namespace convoy {
namespace {

TEST(Link, TakesTheCheapestWayToSum) {
  const Link link(1e-4, 1e8);
  EXPECT_EQ(link.sum_seconds(1 << 20, 1), 0);
  EXPECT_NEAR(link.sum_seconds(8, 2), 1e-4, 1e-6);
  EXPECT_NEAR(link.sum_seconds(8, 512), 9e-4, 1e-6);
  EXPECT_NEAR(link.sum_seconds(1e8, 2), 1, 1e-3);
  EXPECT_NEAR(link.sum_seconds(1e8, 3), 4.0 / 3 + 4e-4, 1e-9);
  EXPECT_NEAR(link.sum_seconds(1e8, 512), 2 * 511.0 / 512 + 18e-4, 1e-9);
}

TEST(Link, IsFoundAgainFromItsOwnTimes) {
  const Link real(3e-5, 1.2e8);
  for (const int ranks : {2, 3, 8, 100}) {
    std::vector<Link::Timing> timings{{0, 1e-9}};
    for (int64_t bytes = 8; bytes <= 1 << 24; bytes *= 4) timings.push_back({bytes, real.sum_seconds(bytes, ranks)});
    const Link found(timings, ranks);
    EXPECT_NEAR(found.latency(), 3e-5, 1e-6) << ranks;
    EXPECT_NEAR(found.bandwidth(), 1.2e8, 1e6) << ranks;
    EXPECT_NEAR(found.sum_seconds(3'000'000, 16), real.sum_seconds(3'000'000, 16), 1e-3) << ranks;
  }
}

TEST(Link, SaysOnlyWhatItKnows) {
  EXPECT_EQ(Link(45e-6, 118e6).describe(), "a latency of 45 microseconds and a bandwidth of 118 MB/s (944 Mbit/s)");
  EXPECT_EQ(Link(2.5e-3, 3.2e9).describe(), "a latency of 2.5 milliseconds and a bandwidth of 3.20 GB/s (25.6 Gbit/s)");
  EXPECT_TRUE(mentions(Link({{8, 1e-5}}, 2).describe(), "10 microseconds and an unknown bandwidth"));
  EXPECT_TRUE(mentions(Link({{1'000'000, 0.01}}, 2).describe(),
                       "unknown latency (it takes -b 1K or less) and a bandwidth of 100 MB/s"));
}

}  // namespace
}  // namespace convoy
