#include "job/watchdog/heartbeat_monitor.h"

#include <gtest/gtest.h>

namespace convoy {
namespace {

const std::vector<std::string> kWatchedHosts{"a", "a", "a", "b", "b", "c"};

/// What a rank's heartbeat is at each tick.
enum class Conduct : uint8_t { Exchanges, Computes, Waits, Blocks, IsSilent };
using enum Conduct;

Heartbeat beat_of(Conduct conduct, int64_t tick) {
  const int64_t crossings = conduct == Exchanges ? 2 * tick + 1 : static_cast<int64_t>(conduct == Waits);
  return {{7, crossings, Stage::Validating}, conduct == Blocks ? 0 : tick};
}

/// "SECONDS: MESSAGE" of the first failure, with a timeout of 50 seconds. All is well for the first 10.
std::string first_verdict(int judge, const std::vector<Conduct>& ranks) {
  HeartbeatMonitor monitor(kWatchedHosts, judge, 50);
  for (int64_t tick = 1; tick < 200; ++tick) {
    monitor.pass(1);
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
      const Conduct conduct = tick <= 10 ? Exchanges : ranks[rank];
      if (conduct != IsSilent) monitor.hear(rank, beat_of(conduct, tick));
    }
    if (const auto verdict = monitor.verdict()) return std::to_string(tick).append(": ").append(verdict->what());
  }
  return "none";
}

TEST(HeartbeatMonitor, LeavesAloneAJobThatMoves) {
  EXPECT_EQ(first_verdict(0, std::vector(6, Exchanges)), "none");
  EXPECT_EQ(first_verdict(0, {Waits, Waits, Computes, Waits, Waits, Waits}), "none");
}

TEST(HeartbeatMonitor, NamesSilentRanks) {
  EXPECT_EQ(first_verdict(0, {Waits, Waits, Waits, Waits, Waits, IsSilent}),
            "47: rank 5 on c has been silent for 37.0s; it was last validating after step 7");
  EXPECT_TRUE(first_verdict(0, {Waits, Waits, Waits, IsSilent, IsSilent, Waits})
                  .starts_with("47: rank 3 on b, like 1 other rank, has been silent"));
}

TEST(HeartbeatMonitor, NamesAStalledRankAndNotThoseThatWaitForIt) {
  EXPECT_EQ(first_verdict(0, {Waits, Waits, Waits, Waits, Blocks, Waits}),
            "48: rank 4 on b has made no progress for 37.0s, validating after step 7");
  const std::vector root_blocks{Blocks, Waits, Waits, Waits, Waits, Waits};
  EXPECT_TRUE(first_verdict(0, root_blocks).starts_with("48: rank 0 on a has made no progress"));
  EXPECT_EQ(first_verdict(1, root_blocks), "none");
}

TEST(HeartbeatMonitor, BlamesTheNetworkIfAllWait) {
  EXPECT_TRUE(first_verdict(0, std::vector(6, Waits)).starts_with("48: all ranks have waited for each other"));
}

TEST(HeartbeatMonitor, DeputiesTakeTurnsToNameRankZero) {
  const std::vector ranks{IsSilent, Waits, Waits, Waits, Waits, Waits};
  EXPECT_TRUE(first_verdict(1, ranks).starts_with("50: rank 0 on a has been silent"));
  EXPECT_TRUE(first_verdict(3, ranks).starts_with("53: rank 0 on a"));
  EXPECT_TRUE(first_verdict(5, ranks).starts_with("56: rank 0 on a"));
  EXPECT_EQ(first_verdict(2, ranks), "none");
}

TEST(HeartbeatMonitor, TheLastOfManyDeputiesSpeaksWithinTheTimeout) {
  std::vector<std::string> hosts(100);
  for (size_t rank = 0; rank < hosts.size(); ++rank) hosts[rank] = std::to_string(rank);
  for (const double timeout : {1, 30, 300, 7200}) {
    HeartbeatMonitor monitor(hosts, 99, timeout);
    int beats = 0;
    for (; !monitor.verdict(); ++beats) monitor.pass(monitor.interval());
    EXPECT_LT((beats + 2) * monitor.interval(), timeout);
    EXPECT_GT(beats * monitor.interval(), 0.9 * timeout);
  }
}

TEST(HeartbeatMonitor, SuspectsItsOwnLinkIfAllOtherHostsFallSilent) {
  EXPECT_EQ(first_verdict(0, {Waits, Waits, Waits, IsSilent, IsSilent, IsSilent}),
            "47: rank 0 on a has heard from no other host for 37.0s, validating after step 7");
}

TEST(HeartbeatMonitor, OnlyRankZeroAndItsDeputiesGetMessages) {
  EXPECT_EQ(HeartbeatMonitor(kWatchedHosts, 0, 300).listeners(), (std::vector{1, 3, 5}));
  EXPECT_EQ(HeartbeatMonitor(kWatchedHosts, 4, 300).listeners(), std::vector{0});
  EXPECT_EQ(HeartbeatMonitor(kWatchedHosts, 3, 300).other_monitors(), (std::vector{1, 5, 0}));
  EXPECT_EQ(HeartbeatMonitor(kWatchedHosts, 0, 300).interval(), 2);
}

TEST(HeartbeatMonitor, DoesNotCountTimeSpentSuspended) {
  HeartbeatMonitor monitor(kWatchedHosts, 0, 50);
  monitor.pass(86400);
  EXPECT_FALSE(monitor.verdict());
  for (int tick = 0; tick < 50; ++tick) monitor.pass(1);
  EXPECT_TRUE(monitor.verdict());
}

}  // namespace
}  // namespace convoy
