#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "ingest/output/shuffler.h"
#include "ingest/output/splits.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

using Counts = std::vector<int64_t>;

constexpr int64_t kShuffledSamples = 500;

/// A few are larger than the buffer of a spilled run.
std::string input_for(int64_t source) {
  return std::string(source % 97 == 0 ? 9000 : source % 40, static_cast<char>(source));
}

/// The source numbers in the order that they come back, once each sample is seen to be whole.
Counts shuffled_sources(std::optional<RandomKey> key, int64_t memory_bytes) {
  const TempFolder scratch;
  Shuffler shuffler(key, scratch.path(), memory_bytes);
  for (int64_t source = 0; source < kShuffledSamples; ++source) {
    shuffler.add({source, std::to_string(source), bytes_of_value(-source), {bytes_of(input_for(source))}});
  }
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
  Counts sources;
  shuffler.drain([&](const Sample& sample) {
    EXPECT_EQ(sample.id, std::to_string(sample.source));
    EXPECT_EQ(load<int64_t>(sample.target.data()), -sample.source);
    EXPECT_EQ(text_of(sample.inputs[0]), input_for(sample.source));
    sources.push_back(sample.source);
  });
  return sources;
}

TEST(Shuffler, GivesOneOrderWhetherOrNotItSpills) {
  Counts in_order(kShuffledSamples);
  std::iota(in_order.begin(), in_order.end(), 0);
  const Counts in_memory = shuffled_sources(RandomKey(1), 1 << 20);
  EXPECT_TRUE(std::ranges::is_permutation(in_memory, in_order));
  EXPECT_NE(in_memory, in_order);
  EXPECT_NE(in_memory, shuffled_sources(RandomKey(2), 1 << 20));
  for (const int64_t memory_bytes : {1, 1000, 30000, 1 << 20}) {
    EXPECT_EQ(shuffled_sources(RandomKey(1), memory_bytes), in_memory) << memory_bytes;
    EXPECT_EQ(shuffled_sources(std::nullopt, memory_bytes), in_order) << memory_bytes;
  }
}

TEST(Splits, FractionsMustNameFoldersAndAddUpToOne) {
  EXPECT_EQ(parse_splits("").size(), 1U);
  const std::vector<Split> thirds = parse_splits("a=0.333, b = 0.333,c=0.333");
  EXPECT_EQ(thirds.at(1).name, "b");
  EXPECT_DOUBLE_EQ(thirds.at(1).fraction, 1.0 / 3);
  for (const char* text :
       {"a", "a=0.5", "a=80,b=20", "a=1,b=0", "a=0.5,a=0.5", "=1", "..=1", "a/b=1", "a=1,", "a=nan"}) {
    EXPECT_TRUE(fails_with("--split", [&] { parse_splits(text); })) << text;
  }
}

/// Many tiny classes, and a few large ones.
Counts random_class_counts(uint64_t seed) {
  const RandomKey key(seed);
  Counts counts(1 + key.bits(0) % 40);
  uint64_t counter = 0;
  for (int64_t& count : counts) {
    const uint64_t limit = key.bits(++counter) % 4 == 0 ? 100 : 4;
    count = 1 + static_cast<int64_t>(key.bits(++counter) % limit);
  }
  return counts;
}

int64_t sum_of(const Counts& counts) { return std::reduce(counts.begin(), counts.end()); }

TEST(Splits, EachGetsItsShareOfEveryClassAndOfTheWhole) {
  for (const char* text : {"", "a=0.9,b=0.1", "a=0.98,b=0.01,c=0.01", "a=0.1,b=0.2,c=0.3,d=0.4"}) {
    const std::vector<Split> splits = parse_splits(text);
    for (uint64_t seed = 0; seed < 200; ++seed) {
      const Counts classes = random_class_counts(seed);
      const std::vector<Counts> allotted = stratified_counts(splits, classes);
      Counts together(classes.size());
      for (size_t i = 0; i < splits.size(); ++i) {
        for (size_t label = 0; label < classes.size(); ++label) {
          ASSERT_NEAR(allotted[i][label], splits[i].fraction * classes[label], 1 + 1e-9) << text << ", seed " << seed;
          together[label] += allotted[i][label];
        }
        ASSERT_NEAR(sum_of(allotted[i]), splits[i].fraction * sum_of(classes), 2) << text << ", seed " << seed;
      }
      ASSERT_EQ(together, classes);
    }
  }
}

/// `dealt[shard][class]`, with the samples coming in a random order.
std::vector<Counts> deal_all(ShardAssigner dealer, const Counts& classes, int64_t shards) {
  std::vector<size_t> labels;
  for (size_t label = 0; label < classes.size(); ++label) labels.insert(labels.end(), classes[label], label);
  const Permutation order(std::ssize(labels), RandomKey(0));
  std::vector<Counts> dealt(shards, Counts(classes.size()));
  for (int64_t i = 0; i < std::ssize(labels); ++i) {
    const size_t label = labels[order(i)];
    ++dealt.at(dealer.deal(label))[label];
  }
  return dealt;
}

TEST(ShardAssigner, EveryShardHasTheSizeAndMixOfTheOthersInItsSplit) {
  const Counts shards{5, 3};
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const Counts classes = random_class_counts(seed);
    const std::vector<Counts> allotted = stratified_counts(parse_splits("a=0.7,b=0.3"), classes);
    const std::vector<Counts> dealt = deal_all(ShardAssigner(allotted, shards, false), classes, 8);
    for (size_t shard = 0; shard < 8; ++shard) {
      const size_t split = shard < 5 ? 0 : 1;
      const auto is_fair = [&](int64_t part, int64_t whole) {
        return std::abs(part * shards[split] - whole) < shards[split];
      };
      ASSERT_TRUE(is_fair(sum_of(dealt[shard]), sum_of(allotted[split]))) << seed;
      ASSERT_TRUE(std::ranges::equal(dealt[shard], allotted[split], is_fair)) << seed;
    }
  }
}

TEST(ShardAssigner, InOrderFillsOneShardAfterAnother) {
  ShardAssigner dealer({{4, 3}}, {3}, true);
  std::vector<size_t> shards;
  for (const size_t label : {0, 1, 1, 0, 0, 1, 0}) shards.push_back(dealer.deal(label));
  EXPECT_EQ(shards, (std::vector<size_t>{0, 0, 0, 1, 1, 2, 2}));
}

TEST(Groups, StayWholeAndKeepTheSharesOfEachClass) {
  const std::vector<Split> splits = parse_splits("train=0.7,val=0.2,test=0.1");
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const RandomKey key(seed);
    std::vector<GroupShare> shares;
    Counts totals(3);
    for (uint32_t group = 0; group < 300; ++group) {
      shares.push_back({group, static_cast<int32_t>(key.with(1).bits(group) % 3),
                        1 + static_cast<int64_t>(key.with(2).bits(group) % 20)});
      totals[shares.back().label] += shares.back().samples;
    }
    const GroupAllotment allotment = assign_groups(splits, totals, shares, key);
    std::vector<Counts> recounted(3, Counts(3));
    for (const GroupShare& share : shares)
      recounted[allotment.split_of_group[share.group]][share.label] += share.samples;
    ASSERT_EQ(recounted, allotment.class_counts);
    for (size_t i = 0; i < 9; ++i) {
      EXPECT_NEAR(static_cast<double>(recounted[i / 3][i % 3]) / static_cast<double>(totals[i % 3]),
                  splits[i / 3].fraction, 0.02);
    }
    EXPECT_NE(assign_groups(splits, totals, shares, key.with(3)).split_of_group, allotment.split_of_group);
  }
}

}  // namespace
}  // namespace convoy
