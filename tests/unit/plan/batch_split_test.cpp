#include "plan/split/batch_split.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.h"

namespace convoy {
namespace {

Program plan_of(int64_t arena_values, bool has_norms) {
  return {.norms = std::vector<NormLayer>(has_norms ? 1 : 0), .arena_values = arena_values};
}

std::vector<int64_t> group_sizes(int64_t samples, int64_t size) {
  const NormGroups groups{{100, 100 + samples}, size};
  std::vector<int64_t> sizes(groups.count());
  for (int64_t group = 0; group < groups.count(); ++group) sizes[group] = groups.positions({group, group + 1}).size();
  return sizes;
}

TEST(NormGroups, AreEvenAndNoSampleIsAlone) {
  EXPECT_EQ(group_sizes(8, 4), (std::vector<int64_t>{4, 4}));
  EXPECT_EQ(group_sizes(9, 4), (std::vector<int64_t>{5, 4}));
  EXPECT_EQ(group_sizes(10, 4), (std::vector<int64_t>{4, 3, 3}));
  EXPECT_EQ(group_sizes(34, 32), (std::vector<int64_t>{17, 17}));
  EXPECT_EQ(group_sizes(66, 32), (std::vector<int64_t>{22, 22, 22}));
  EXPECT_EQ(group_sizes(3, 2), (std::vector<int64_t>{3}));
  EXPECT_EQ(group_sizes(1, 4), (std::vector<int64_t>{1}));
  EXPECT_EQ((NormGroups{{100, 109}, 4}.touched_by({103, 109})), (Range{0, 2}));
}

/// Checks one batch, which may be smaller than the one that `split` was made for, as an epoch's last is.
void expect_sound_split(const BatchSplit& split, Range batch) {
  const Leaves leaves = split.leaves(batch);
  std::vector<int> takers(batch.size());
  for (int rank = 0; rank < split.ranks; ++rank) {
    for (int64_t accum_step = 0; accum_step < split.accum_steps; ++accum_step) {
      const Range own = split.leaves_in(batch, accum_step, rank);
      for (int64_t leaf = own.begin; leaf < own.end; ++leaf) {
        const Range positions = leaves.positions({leaf, leaf + 1});
        ASSERT_FALSE(positions.empty());
        ASSERT_LE(positions.size(), std::max<int64_t>(2, split.leaf));
        ASSERT_EQ(std::ranges::count(leaves.sizes(), positions.size()), 1);
        ASSERT_EQ(leaves.groups().touched_by(positions), leaves.groups_of({leaf, leaf + 1}));
        for (int64_t position = positions.begin; position < positions.end; ++position)
          ++takers.at(position - batch.begin);
      }
      // A group's leaves are all in memory at once.
      const Range groups = split.norm_group == 0 ? Range() : leaves.groups_of(own);
      for (int64_t group = groups.begin; group < groups.end; ++group) {
        const Range live = split.leaves_in(batch, accum_step, split.ranks_of_group(batch, accum_step, group, rank));
        ASSERT_LE(live.begin, group * leaves.per_group());
        ASSERT_GE(live.end, (group + 1) * leaves.per_group());
      }
    }
  }
  ASSERT_EQ(takers, std::vector<int>(batch.size(), 1));
  ASSERT_EQ(split.leaf_nodes(batch, {0, split.ranks}), (std::vector{Range{0, leaves.count()}}));
  ASSERT_EQ(split.group_nodes(batch, {0, split.ranks}), (std::vector{Range{0, leaves.groups().count()}}));
}

TEST(BatchSplit, EverySampleOfAnyBatchIsInOneLeafOfOneRank) {
  const RandomKey draws(1);
  for (uint64_t trial = 0; trial < 3000; ++trial) {
    const auto up_to = [&, key = draws.with(trial)](std::string_view name, int64_t most) {
      return 1 + static_cast<int>(key.with(name).bits(0) % most);
    };
    const int64_t batch_size = up_to("batch", 150);
    const SplitRequest request{{batch_size, up_to("last", batch_size)},
                               up_to("leaf", 12),
                               up_to("ranks", 9),
                               up_to("at once", 50),
                               1 + up_to("group", 33),
                               trial % 5 > 0};
    SCOPED_TRACE(trial);
    const BatchSplit split = split_batch(plan_of(trial % 7 == 0 ? 400'000'000 : 1000, trial % 4 > 0), request);
    for (const int64_t size : request.batch_sizes)
      ASSERT_NO_FATAL_FAILURE(expect_sound_split(split, {100, 100 + size}));
  }
}

TEST(BatchSplit, MemoryDoesNotGrowWithTheBatch) {
  for (const bool has_norms : {false, true}) {
    const auto largest_share = [&](int64_t batch_size) {
      return split_batch(plan_of(1'000'000, has_norms), {{batch_size}, 4, 2, 16}).share_sizes({batch_size}, 0).back();
    };
    EXPECT_EQ(largest_share(int64_t{1} << 20), largest_share(64));
  }
}

TEST(BatchSplit, RanksShareAGroupOnlyIfThereAreTooFewOrItIsHuge) {
  const auto spans = [](int64_t arena_values, int64_t batch_size) {
    return split_batch(plan_of(arena_values, true), {{batch_size}, 4, 2}).spans_ranks({0, batch_size}, 0);
  };
  EXPECT_FALSE(spans(1'000'000, 128));
  EXPECT_FALSE(spans(1'000'000, int64_t{33} * 32));
  EXPECT_TRUE(spans(1'000'000, 96));
  EXPECT_TRUE(spans(1'000'000, 32));
  EXPECT_TRUE(spans(100'000'000, 64));
}

TEST(BatchSplit, APowerOfTwoOfRanksHoldOneNodeEach) {
  for (const int64_t batch_size : {64, 100, 250, 1000}) {
    const BatchSplit split = split_batch(plan_of(1000, false), {{batch_size}, 16, 4, 32});
    for (int64_t rank = 0; rank < 4; ++rank)
      EXPECT_EQ(split.leaf_nodes({0, batch_size}, {rank, rank + 1}).size(), 1) << batch_size;
  }
}

}  // namespace
}  // namespace convoy
