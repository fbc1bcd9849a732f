#include <gtest/gtest.h>

#include <map>
#include <numeric>

#include "data/loading/loader.h"
#include "data/loading/sample_order.h"
#include "support/datasets.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

using Rows = std::vector<int64_t>;

/// The stored row at each position.
Rows rows_in(const SampleOrder& order, const std::vector<BlockEntry>& blocks) {
  Rows starts{0};
  for (const BlockEntry& block : blocks) starts.push_back(starts.back() + block.samples);
  Rows rows(starts.back());
  for (int64_t i = 0; i < starts.back(); ++i) rows[i] = starts[order[i].block] + order[i].index;
  return rows;
}

Rows first_rows(int64_t count) {
  Rows rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

std::vector<BlockEntry> uneven_blocks(uint64_t seed) {
  const RandomKey key(seed);
  std::vector<BlockEntry> blocks(1 + key.bits(0) % 30);
  uint64_t counter = 0;
  for (BlockEntry& block : blocks) {
    block.samples = 1 + static_cast<int64_t>(key.bits(++counter) % 9);
    block.body_bytes = block.samples * (key.bits(++counter) % 8 == 0 ? 500 : 20);
  }
  return blocks;
}

// Runs are repeated from these values: a failure here means a new kSampleOrderVersion, not a new expectation.
TEST(SampleOrder, NeverChanges) {
  const std::vector<BlockEntry> blocks(4, {.samples = 3, .body_bytes = 100});
  EXPECT_EQ(kSampleOrderVersion, 1);
  EXPECT_EQ(kWindowBytes, 67108864);
  EXPECT_EQ(rows_in(SampleOrder(blocks, 7, 2, kWindowBytes), blocks), (Rows{6, 11, 8, 5, 10, 7, 1, 2, 9, 4, 3, 0}));
  EXPECT_EQ(rows_in(SampleOrder(blocks, 7, 2, 300), blocks), (Rows{1, 0, 7, 8, 6, 2, 4, 10, 5, 11, 9, 3}));
}

TEST(SampleOrder, VisitsEverySampleOnceWhateverTheWindows) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    const std::vector<BlockEntry> blocks = uneven_blocks(seed);
    for (const int64_t window_bytes : {1, 300, 2000, 1 << 20}) {
      Rows rows = rows_in(SampleOrder(blocks, seed, 0, window_bytes), blocks);
      std::ranges::sort(rows);
      ASSERT_EQ(rows, first_rows(std::ssize(rows)));
      ASSERT_EQ(rows_in(SampleOrder(blocks, window_bytes), blocks), rows);
    }
  }
}

TEST(SampleOrder, WindowsComeInTurnAndBoundWhatAReaderHolds) {
  const std::vector<BlockEntry> blocks(50, {.samples = 4, .body_bytes = 100});
  const SampleOrder order(blocks, 1, 0, 1000);
  ASSERT_EQ(order.window_count(), 5);
  std::map<int64_t, int64_t> window_of_block;
  for (int64_t i = 0; i < 200; ++i) {
    ASSERT_EQ(order.window_at(i), i / 40);
    ASSERT_EQ(window_of_block.emplace(order[i].block, i / 40).first->second, i / 40);
  }
}

TEST(SampleOrder, DiffersByEpochAndSeedAndSoDoesTheCompanyInAWindow) {
  const std::vector<BlockEntry> blocks(50, {.samples = 4, .body_bytes = 100});
  const auto first_window = [&](uint64_t seed, int64_t epoch) {
    Rows rows = rows_in(SampleOrder(blocks, seed, epoch, 1000), blocks);
    rows.resize(40);
    std::ranges::sort(rows);
    return rows;
  };
  EXPECT_NE(first_window(0, 0), first_window(0, 1));
  EXPECT_NE(first_window(0, 0), first_window(1, 0));
  EXPECT_NE(first_window(0, 1), first_window(1, 0));
  EXPECT_NE(rows_in(SampleOrder(blocks, 0, 0, kWindowBytes), blocks),
            rows_in(SampleOrder(blocks, 0, 1, kWindowBytes), blocks));
}

/// Each sample's input and target are its row. There are more batches than the loader holds at once.
/// The parameter is the number of workers that make them; with none, the loader runs ahead.
class Loading : public testing::TestWithParam<int> {
 protected:
  static constexpr int64_t kRows = 601;
  static constexpr int64_t kBatches = 301;

  static Path write_rows(const Path& path) {
    std::vector<TestSample> samples;
    for (const int64_t row : first_rows(kRows)) samples.push_back({{1.0 * row}, {-1.0 * row}});
    return write_dataset(path, number_schema({1}, 1), samples, {.shards = 2, .block_samples = 20});
  }

  void start(const SampleOrder& order) {
    loader.start(order, kBatches, [](int64_t batch) { return Range{2 * batch, std::min(kRows, 2 * batch + 2)}; });
  }

  Rows take(int64_t batches) {
    Rows rows;
    for (int64_t number = 0; number < batches; ++number) {
      const Batch& batch = loader.next();
      for (int64_t i = 0; i < batch.positions.size(); ++i) {
        EXPECT_EQ(batch.targets[i], -batch.inputs[i]);
        rows.push_back(static_cast<int64_t>(batch.inputs[i]));
      }
    }
    return rows;
  }

  std::optional<ThreadPoolRef> workers() {
    if (GetParam() == 0) return std::nullopt;
    return ThreadPoolRef{.size = thread_pool.size(),
                         .run = [this](FunctionRef<void(int)> task) { thread_pool.run(task); }};
  }

  ThreadPool thread_pool{std::max(GetParam(), 1), false};
  TempFolder folder;
  Dataset data{{write_rows(folder.path())}};
  Loader loader{data, SampleEncoder(fit_preprocessing(data, Normalize::None), data), 2, workers()};
};

INSTANTIATE_TEST_SUITE_P(Workers, Loading, testing::Values(0, 1, 3));

TEST_P(Loading, ABatchMaySpanWindowsOfSamplesThatAreBlocksOfTheirOwn) {
  std::vector<TestSample> samples;
  for (const int64_t row : first_rows(50)) samples.push_back({{1.0 * row}, {0}});
  const Dataset lone({write_dataset(folder / "lone", number_schema({1}, 1), samples, {.block_samples = 1})});
  Loader of_lone(lone, SampleEncoder(fit_preprocessing(lone, Normalize::None), lone), 25, workers());
  const SampleOrder order(lone.blocks(), 1, 0, 200);
  ASSERT_GT(order.window_count(), 4);
  of_lone.start(order, 2, [](int64_t batch) { return Range{0, 50}.part(batch, 2); });
  Rows rows;
  SampleChecksum checksum;
  for (int number = 0; number < 2; ++number) {
    const Batch& batch = of_lone.next();
    rows.insert(rows.end(), batch.inputs.begin(), batch.inputs.end());
    checksum += batch.checksum;
  }
  EXPECT_EQ(rows, rows_in(order, lone.blocks()));
  EXPECT_EQ(checksum, checksum_of_blocks(lone.blocks(), {0, 50}));
}

TEST_P(Loading, BatchesFollowTheOrderPassAfterPass) {
  int64_t epoch = 0;
  for (const int64_t window_bytes : {kWindowBytes, kWindowBytes, int64_t{2000}, int64_t{1}, kWindowBytes}) {
    const SampleOrder order(data.blocks(), 3, epoch++, window_bytes);
    start(order);
    EXPECT_EQ(take(kBatches), rows_in(order, data.blocks()));
  }
}

TEST_P(Loading, ANewPassDropsWhatIsLeftOfTheLast) {
  for (const int64_t taken : {0, 1, 64, 200}) {
    start(SampleOrder(data.blocks(), 3, taken, 2000));
    take(taken);
    start(SampleOrder(data.blocks()));
    EXPECT_EQ(take(150), first_rows(300));
  }
}

TEST_P(Loading, AnEmptyBatchKeepsItsTurn) {
  loader.start(SampleOrder(data.blocks()), 3, [](int64_t batch) { return Range{batch, batch + batch % 2}; });
  EXPECT_EQ(take(1), Rows{});
  EXPECT_EQ(take(2), Rows{1});
}

TEST_P(Loading, AFailureComesAfterTheGoodBatchesAndEndsWithItsPass) {
  std::filesystem::rename(folder / "2.shard", folder / "away");
  start(SampleOrder(data.blocks()));
  EXPECT_EQ(take(150), first_rows(300));
  EXPECT_TRUE(fails_with("2.shard", [&] { loader.next(); }));

  std::filesystem::rename(folder / "away", folder / "2.shard");
  start(SampleOrder(data.blocks()));
  EXPECT_EQ(take(kBatches), first_rows(kRows));
}

}  // namespace
}  // namespace convoy
