#include "plan/split/work_split.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace convoy {
namespace {

TEST(WorkSplit, WorkersUseMostThreadsAndNeverMore) {
  for (int threads = 1; threads <= 64; ++threads) {
    for (const int64_t share : {0, 1, 3, 17, 64, 1000}) {
      const WorkSplit split = choose_workers(threads, share);
      ASSERT_LE(split.workers, std::max<int64_t>(share, 1));
      ASSERT_LE(split.workers * split.threads_per_worker, threads);
      ASSERT_GT(2 * split.workers * split.threads_per_worker, threads);
    }
  }
}

TEST(WorkSplit, ThreadsShareOneHugeSample) {
  const WorkSplit workers = choose_workers(16, 1);
  EXPECT_EQ(workers.workers, 1);
  EXPECT_EQ(workers.threads_per_worker, 16);
  EXPECT_EQ(preferred_micro_batch({.arena_values = 1'000'000'000}), 1);
}

}  // namespace
}  // namespace convoy
