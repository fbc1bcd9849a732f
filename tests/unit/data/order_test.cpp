#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <set>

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

// The expected values come from order_2() in formats/shard.md.
TEST(StreamOrder, NeverChanges) {
  EXPECT_EQ(kSampleOrderVersion, 2);
  const std::vector<BlockEntry> blocks(300, {.samples = 100, .body_bytes = 300'000});
  const auto digest = [&](const EpochBatches& batches) {
    const Rows rows = rows_in(SampleOrder(blocks, 7, 2, batches), blocks);
    int64_t sum = 0;
    for (int64_t i = batches.positions.begin; i < batches.positions.end; ++i) sum += i * rows[i];
    return sum;
  };
  EXPECT_EQ(digest({{0, 30'000}, 64}), 6'834'423'603'619);
  EXPECT_EQ(digest({{0, 30'000}, 2600}), 6'785'270'567'231);
  EXPECT_EQ(digest({{10'000, 20'000}, 300}), 2'157'848'376'802);
}

TEST(StreamOrder, IsVersionOneOnDataThatFitsAWindow) {
  const std::vector<BlockEntry> blocks(50, {.samples = 4, .body_bytes = 100});
  EXPECT_EQ(rows_in(SampleOrder(blocks, 1, 2, {{0, 200}, 16}, 5000), blocks),
            rows_in(SampleOrder(blocks, 1, 2, 5000), blocks));
}

TEST(StreamOrder, VisitsEverySampleOnceAndKnowsEachBlocksLastUse) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    std::vector<BlockEntry> blocks = uneven_blocks(seed);
    for (BlockEntry& block : blocks) block.samples *= seed % 2 == 0 ? 1 : 41;
    const Range all{0, std::ssize(rows_in(SampleOrder(blocks), blocks))};
    for (const int64_t batch_size : {1, 7, 33, 100, 1025, 2500, 1 << 30}) {
      for (const Range positions : {all, all.part(1, 3)}) {
        if (positions.empty()) continue;
        const SampleOrder order(blocks, seed, 0, {positions, batch_size}, seed % 3 == 0 ? 1 : 600);
        Rows rows = rows_in(order, blocks);
        std::ranges::sort(rows);
        ASSERT_EQ(rows, first_rows(all.end));
        for (int64_t i = 0; i < all.end; ++i) {
          const int64_t block = order[i].block;
          ASSERT_GE(order.last_use(block), i);
          ASSERT_GT(order.stretch_end(i), i);
          ASSERT_EQ(std::ranges::count(order.blocks_of(order.window_at(i)), block), 1);
        }
      }
    }
  }
}

TEST(StreamOrder, PartsDoNotOverlapEvenIfTheirBatchSizesDiffer) {
  const std::vector<BlockEntry> blocks(50, {.samples = 20, .body_bytes = 100});
  Rows used;
  for (const int64_t part : {0, 1, 2}) {
    const Range own = Range{0, 1000}.part(part, 3);
    const Rows rows = rows_in(SampleOrder(blocks, 1, 0, {own, 5 + 300 * part}, 1000), blocks);
    used.insert(used.end(), rows.begin() + own.begin, rows.begin() + own.end);
  }
  std::ranges::sort(used);
  EXPECT_EQ(used, first_rows(1000));
}

TEST(StreamOrder, GroupsOfABatchMixBlocksAndChangeWithTheEpoch) {
  const std::vector<BlockEntry> blocks(400, {.samples = 100, .body_bytes = 256 << 10});
  const auto rows_of = [&](int64_t epoch) {
    return rows_in(SampleOrder(blocks, 0, epoch, {{0, 40'000}, 128}), blocks);
  };
  const Rows first = rows_of(0);
  const Rows second = rows_of(1);
  Rows group_in_second(40'000);
  for (int64_t i = 0; i < 40'000; ++i) group_in_second[second[i]] = i / 32;
  int64_t met_again = 0;
  for (int64_t begin = 0; begin < 40'000; begin += 32) {
    std::set<int64_t> sources;
    std::set<int64_t> later_groups;
    for (int64_t i = begin; i < begin + 32; ++i) {
      sources.insert(first[i] / 100);
      later_groups.insert(group_in_second[first[i]]);
    }
    const bool is_in_short_batch = begin >= 40'000 - 40'000 % 128;
    ASSERT_GE(std::ssize(sources), is_in_short_batch ? 8 : 20);
    met_again += 32 - std::ssize(later_groups);
  }
  // Two uniform shuffles would bring about 480 pairs together twice.
  EXPECT_LT(met_again, 600);
}

/// The most that any rank's blocks exceed its samples by, as a factor. Ranks take whole leaves.
double worst_excess(const std::vector<BlockEntry>& blocks, int64_t batch_size, int ranks, int64_t leaf) {
  const int64_t samples = std::ssize(blocks) * blocks[0].samples;
  const SampleOrder order(blocks, 0, 0, {{0, samples}, batch_size});
  double worst = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    std::set<int64_t> needed;
    int64_t used = 0;
    for (int64_t first = 0; first < samples; first += batch_size) {
      const Range share = Range{first, std::min(samples, first + batch_size)}.part(rank, ranks, leaf);
      for (int64_t i = share.begin; i < share.end; ++i) needed.insert(order[i].block);
      used += share.size();
    }
    if (used > 0) worst = std::max(worst, 1.0 * std::ssize(needed) * blocks[0].samples / used);
  }
  return worst;
}

TEST(StreamOrder, ARankNeedsAtMostTwiceItsShareOfTheBlocks) {
  for (const int ranks : {3, 128, 500, 512}) {
    // A rank with the smallest share has about 2 MiB, in samples of about 8 KB.
    const std::vector<BlockEntry> blocks(std::max(300, 12 * ranks), {.samples = 33, .body_bytes = 256 << 10});
    for (const auto& [batch_size, leaf] : {std::pair<int64_t, int64_t>{512, 1}, {1500, 1}, {3000, 4}, {8192, 16}}) {
      // A share that is narrower than two streams can touch three.
      const bool is_narrow =
          batch_size > kMostStreams && batch_size / leaf / ranks * leaf * kMostStreams < 2 * batch_size;
      EXPECT_LE(worst_excess(blocks, batch_size, ranks, leaf), is_narrow ? 2.5 : 2)
          << ranks << " ranks, batch " << batch_size;
    }
  }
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
        EXPECT_EQ(batch.targets[i], -batch.inputs[0][i]);
        rows.push_back(static_cast<int64_t>(batch.inputs[0][i]));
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
    rows.insert(rows.end(), batch.inputs[0].begin(), batch.inputs[0].end());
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

TEST_P(Loading, BatchesFollowTheStreamsAndDecodeEachBlockOnce) {
  int64_t epoch = 0;
  for (const int64_t batch_size : {1, 2, 7, 64, 601}) {
    const SampleOrder order(data.blocks(), 3, epoch++, {{0, kRows}, batch_size}, 2000);
    const int64_t before = data.bytes_decoded();
    start(order);
    EXPECT_EQ(take(kBatches), rows_in(order, data.blocks()));
    EXPECT_EQ(data.bytes_decoded() - before, body_bytes_of(data.blocks()));
  }
}

TEST_P(Loading, DataOfOneWindowIsDecodedOnceForAllPasses) {
  const int64_t before = data.bytes_decoded();
  for (const int64_t epoch : {0, 1, 2}) {
    start(SampleOrder(data.blocks(), 3, epoch, EpochBatches{{0, kRows}, 2}));
    take(kBatches);
  }
  EXPECT_EQ(data.bytes_decoded() - before, body_bytes_of(data.blocks()));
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

/// Rows that take 84 bytes in a block, which has 40 of them.
class SmallRows : public testing::Test {
 protected:
  static constexpr int64_t kRows = 41'000;
  static constexpr int64_t kBlockBytes = int64_t{40} * 84;
  static constexpr int64_t kWindow = 64 * kBlockBytes;

  static Path write_rows(const Path& path) {
    const Schema schema = number_schema({16}, 1);
    return write_dataset(path, schema, random_samples(schema, kRows), {.block_samples = 40});
  }

  /// The most bytes that the Loader of any of the first `counted` ranks decodes in an epoch.
  int64_t most_decoded(const SampleOrder& order, int64_t batch_size, int ranks, int counted) {
    Loader loader(data, SampleEncoder(fit_preprocessing(data, Normalize::None), data), batch_size);
    const int64_t steps = ceil_div(kRows, batch_size);
    int64_t most = 0;
    for (int rank = 0; rank < counted; ++rank) {
      const int64_t before = data.bytes_decoded();
      loader.start(order, steps, [=](int64_t step) {
        return Range{step * batch_size, std::min(kRows, (step + 1) * batch_size)}.part(rank, ranks);
      });
      for (int64_t step = 0; step < steps; ++step) loader.next();
      most = std::max(most, data.bytes_decoded() - before);
    }
    return most;
  }

  TempFolder folder;
  Dataset data{{write_rows(folder.path())}};
};

TEST_F(SmallRows, EachOf128RanksDecodesAtMostTwiceItsShare) {
  const int64_t share = kRows * 84 / 128;
  ASSERT_EQ(body_bytes_of(data.blocks()), kRows * 84);
  for (const int64_t batch_size : {128, 1280, 4096}) {
    const SampleOrder order(data.blocks(), 0, 0, {{0, kRows}, batch_size}, kWindow);
    EXPECT_LE(most_decoded(order, batch_size, 128, 128), 2 * share) << batch_size;
  }
  EXPECT_GT(most_decoded(SampleOrder(data.blocks(), 0, 0, kWindow), 4096, 128, 1), 20 * share);
}

TEST_F(SmallRows, AReaderOfAllStreamsKeepsOneWindowOfEach) {
  for (const int64_t batch_size : {1, 16, 200}) {
    const SampleOrder order(data.blocks(), 0, 0, {{0, kRows}, batch_size}, kWindow);
    BlockCache cache(data);
    cache.restart(order);
    std::optional<Block> passing;
    int64_t most = 0;
    for (int64_t position = 0; position < kRows; ++position) {
      if (position % batch_size == 0) cache.advance_to(position);
      cache.read(order[position].block, position, passing);
      if (position % 50 == 0) most = std::max(most, cache.kept_bytes());
    }
    EXPECT_LE(most, kWindow + batch_size * kBlockBytes) << batch_size;
  }
}

}  // namespace
}  // namespace convoy
