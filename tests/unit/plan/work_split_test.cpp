#include "plan/split/work_split.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

namespace convoy {
namespace {

/// Checks one share, which may be smaller than the one that `split` was made for, as an epoch's last is.
void expect_sound_cut(const WorkSplit& split, Range share) {
  const std::vector<int64_t> counts = split.sample_counts({share.size()});
  int64_t next = share.begin;
  int64_t previous = split.micro_batch;
  ASSERT_LE(split.lanes_for(share.size()), split.lanes);
  for (int64_t lane = 0; lane < split.lanes_for(share.size()); ++lane) {
    for (int worker = 0; worker < split.workers; ++worker) {
      const Range taken = split.micro_batch_of(share, worker, lane);
      // Only the lower workers' gradients are summed.
      ASSERT_LE(taken.size(), previous);
      previous = taken.size();
      if (taken.empty()) continue;
      ASSERT_EQ(taken.begin, next);
      ASSERT_EQ(std::ranges::count(counts, taken.size()), 1) << "no kernel is made for " << taken.size();
      next = taken.end;
    }
  }
  ASSERT_EQ(next, share.end);
}

TEST(WorkSplit, EverySampleIsTakenOnceInAMicroBatchOfAKnownSize) {
  for (const int threads : {1, 2, 3, 7, 16}) {
    for (const int64_t share : {0, 1, 2, 5, 16, 31, 64, 101}) {
      for (const std::optional<int64_t> limit : std::vector<std::optional<int64_t>>{std::nullopt, 1, 3, 8, 1000}) {
        SCOPED_TRACE(fmt::format("{} threads, share {}, limit {}", threads, share, limit.value_or(0)));
        const WorkSplit split = cut_micro_batches(choose_workers(threads, share, 1000), share, limit);
        ASSERT_LE(split.micro_batch, std::min(limit.value_or(INT64_MAX), std::max<int64_t>(share, 1)));
        for (int64_t size = 0; size <= share; ++size) ASSERT_NO_FATAL_FAILURE(expect_sound_cut(split, {13, 13 + size}));
      }
    }
  }
}

TEST(WorkSplit, SampleCountsCoverAllSharesAndLeaveOutZero) {
  const WorkSplit split{.workers = 2, .micro_batch = 4, .lanes = 2};
  EXPECT_EQ(split.sample_counts({15, 1, 0}), (std::vector<int64_t>{1, 3, 4}));
}

TEST(WorkSplit, WorkersUseMostThreadsAndNeverMore) {
  for (int threads = 1; threads <= 64; ++threads) {
    for (const int64_t share : {0, 1, 3, 17, 64, 1000}) {
      const WorkSplit split = choose_workers(threads, share, 1000);
      ASSERT_LE(split.workers, std::max<int64_t>(share, 1));
      ASSERT_LE(split.workers * split.threads_per_worker, threads);
      ASSERT_GT(2 * split.workers * split.threads_per_worker, threads);
    }
  }
}

TEST(WorkSplit, AHugeModelHasOneGradientAndHugeSamplesGoSingly) {
  const WorkSplit workers = choose_workers(16, 256, 1'000'000'000);
  EXPECT_EQ(workers.workers, 1);
  EXPECT_EQ(workers.threads_per_worker, 16);
  EXPECT_EQ(preferred_micro_batch({.arena_values = 1'000'000'000}), 1);
}

}  // namespace
}  // namespace convoy
