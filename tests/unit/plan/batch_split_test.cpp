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
void expect_sound_split(const BatchSplit& split, Range batch, int64_t group) {
  int64_t next = batch.begin;
  for (int64_t accum_step = 0; accum_step < split.accum_steps; ++accum_step) {
    for (int rank = 0; rank < split.ranks; ++rank) {
      const Range share = split.share_of(batch, accum_step, rank);
      if (share.empty()) continue;
      ASSERT_EQ(share.begin, next);
      ASSERT_EQ(std::ranges::count(split.share_sizes({batch.size()}, rank), share.size()), 1);
      next = share.end;
    }
    const NormGroups groups{batch, group};
    const Range all = split.positions_of(batch, accum_step);
    ASSERT_TRUE(split.norm_group == 0 || all.empty() || groups.positions(groups.touched_by(all)) == all);
  }
  ASSERT_EQ(next, batch.end);
}

/// Checks that the ranks take each leaf once and in order, and that no leaf straddles groups.
void expect_sound_leaves(const BatchSplit& split, Range batch) {
  const Leaves leaves = split.leaves(batch);
  const NormGroups groups{batch, split.norm_group};
  int64_t next = batch.begin;
  for (int rank = 0; rank < split.ranks; ++rank) {
    for (int64_t accum_step = 0; accum_step < split.accum_steps; ++accum_step) {
      const Range own = split.leaves_in(batch, accum_step, rank);
      ASSERT_LE(own.size(), split.leaves_at_once);
      for (int64_t leaf = own.begin; leaf < own.end; ++leaf) {
        const Range positions = leaves.positions({leaf, leaf + 1});
        ASSERT_EQ(positions.begin, next);
        ASSERT_EQ(std::ranges::count(leaves.sizes(), positions.size()), 1);
        ASSERT_EQ(leaves.touched_by(positions), (Range{leaf, leaf + 1}));
        ASSERT_TRUE(split.norm_group == 0 || groups.touched_by(positions).size() == 1);
        next = positions.end;
      }
      ASSERT_TRUE(split.norm_group == 0 || split.shares_groups || !split.spans_ranks(batch, accum_step));
    }
  }
  ASSERT_EQ(next, batch.end);
}

TEST(BatchSplit, LeavesTileAnyBatch) {
  const RandomKey draws(1);
  for (uint64_t trial = 0; trial < 2000; ++trial) {
    const auto up_to = [&, key = draws.with(trial)](std::string_view name, int most) {
      return 1 + static_cast<int>(key.with(name).bits(0) % most);
    };
    const SplitRequest request{up_to("batch", 90), up_to("ranks", 9), up_to("workers", 5), up_to("leaf", 12),
                               1 + up_to("group", 33)};
    SCOPED_TRACE(trial);
    const BatchSplit split = split_into_leaves(plan_of(1000, trial % 4 > 0), request);
    expect_sound_leaves(split, {100, 100 + request.batch_size});
    expect_sound_leaves(split, {100, 100 + up_to("last", static_cast<int>(request.batch_size))});
  }
}

TEST(BatchSplit, EverySampleIsTakenOnceAndNoGroupStraddlesRounds) {
  for (const Program& program : {plan_of(100'000, false), plan_of(100'000, true), plan_of(400'000'000, true)}) {
    for (const int ranks : {1, 2, 3, 7}) {
      for (const int64_t batch_size : {1, 2, 5, 32, 33, 101}) {
        for (const int64_t group : {2, 5, 32}) {
          SCOPED_TRACE(fmt::format("{} ranks, batch {}, group {}", ranks, batch_size, group));
          const BatchSplit split = split_batch(program, {batch_size, ranks, 2, 3, group});
          for (int64_t size = 1; size <= batch_size; ++size)
            ASSERT_NO_FATAL_FAILURE(expect_sound_split(split, {13, 13 + size}, group));
        }
      }
    }
  }
}

TEST(BatchSplit, MemoryDoesNotGrowWithTheBatch) {
  for (const bool has_norms : {false, true}) {
    const auto largest_share = [&](int64_t batch_size) {
      return split_batch(plan_of(1'000'000, has_norms), {batch_size, 2}).share_sizes({batch_size}, 0).back();
    };
    EXPECT_EQ(largest_share(int64_t{1} << 20), largest_share(64));
  }
}

TEST(BatchSplit, RanksShareAGroupOnlyIfThereAreTooFewOrItIsHuge) {
  const auto spans = [](int64_t arena_values, int64_t batch_size, int64_t accum_step) {
    return split_batch(plan_of(arena_values, true), {batch_size, 2}).spans_ranks({0, batch_size}, accum_step);
  };
  EXPECT_FALSE(spans(1'000'000, 96, 0));
  EXPECT_TRUE(spans(1'000'000, 96, 1));
  EXPECT_TRUE(spans(1'000'000, 32, 0));
  EXPECT_TRUE(spans(100'000'000, 64, 0));
}

}  // namespace
}  // namespace convoy
