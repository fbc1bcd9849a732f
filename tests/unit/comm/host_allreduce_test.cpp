#include "comm/allreduce/host_allreduce.h"

#include <gtest/gtest.h>

#include <algorithm>

#include <atomic>
#include <cmath>

#include "base/random.h"
#include "comm/allreduce/shared_sums.h"
#include "support/ranks.h"

namespace convoy {
namespace {

/// Of such different sizes that another order of adding gives other bits.
template <typename Value>
std::vector<Value> terms_of(int rank, size_t count) {
  const RandomKey key = RandomKey(count).with(rank);
  std::vector<Value> terms(count);
  for (size_t i = 0; i < count; ++i) {
    const uint32_t bits = key.bits32(static_cast<uint32_t>(i));
    terms[i] = std::ldexp(static_cast<Value>(static_cast<int32_t>(bits)) / 3, static_cast<int>(bits % 16));
  }
  return terms;
}

/// Runs `work(allreduce, rank)` on threads that share a block.
template <typename Work>
void on_one_block(int size, const Waiting& waiting, const Work& work) {
  const std::unique_ptr<SharedBlock> block = SharedBlock::make(size * HostAllreduce::bytes_per_rank(size));
  ASSERT_NE(block, nullptr);
  on_ranks(size, [&](Communicator& ranks) {
    HostAllreduce allreduce(block->bytes(), ranks.rank(), size, waiting);
    work(allreduce, ranks.rank());
  });
}

template <typename Value>
void expect_sums_in_rank_order(int size, size_t count) {
  SCOPED_TRACE(std::to_string(count) + " values");
  std::vector<std::vector<Value>> terms;
  std::vector<Value> expected(count);
  for (int rank = 0; rank < size; ++rank) {
    terms.push_back(terms_of<Value>(rank, count));
    for (size_t i = 0; i < count; ++i) expected[i] += terms[rank][i];
  }
  on_one_block(size, {}, [&](HostAllreduce& allreduce, int rank) {
    std::vector<Value> values = terms[rank];
    std::vector<Value> guarded(count + 2, -1);
    const std::span<Value> sums = std::span(guarded).subspan(1, count);
    allreduce.sum(values, sums);
    EXPECT_TRUE(std::ranges::equal(sums, expected)) << count;
    EXPECT_TRUE(guarded.front() == -1 && guarded.back() == -1 && values == terms[rank]) << count;
    allreduce.sum(values, values);
    EXPECT_TRUE(values == expected) << count;
  });
}

class HostAllreduceOn : public testing::TestWithParam<int> {};

TEST_P(HostAllreduceOn, SumsInTheOrderOfTheRanksAtAnyLength) {
  for (const size_t count : {0, 1, 7, 8, 33, 255, 257, 1023, 1025, 2049, 16'384, 32'767, 32'768, 32'769, 100'003}) {
    expect_sums_in_rank_order<float>(GetParam(), count);
    expect_sums_in_rank_order<double>(GetParam(), count);
  }
}

TEST_P(HostAllreduceOn, ARankThatRunsAheadSpoilsNoEarlierSum) {
  const int size = GetParam();
  for (const bool may_poll : {false, true}) {
    on_one_block(size, {.may_poll = may_poll}, [&](HostAllreduce& allreduce, int rank) {
      for (int call = 0; call < (may_poll ? 20 : 500); ++call) {
        std::vector<float> values(1 + RandomKey(0).bits32(call) % (call % 3 == 0 ? 40'000 : 300),
                                  static_cast<float>(call + rank));
        allreduce.sum(values, values);
        const int expected = size * call + size * (size - 1) / 2;
        EXPECT_EQ(std::ranges::count(values, static_cast<float>(expected)), std::ssize(values)) << call;
      }
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Ranks, HostAllreduceOn, testing::Range(1, 10));

TEST(HostAllreduce, ServesSoManyRanksThatSomeHaveNoSlice) {
  for (const size_t count : {1, 100, 70'001}) expect_sums_in_rank_order<float>(67, count);
}

TEST(HostAllreduce, AWaitingRankKeepsDoingWhatALateOneNeeds) {
  for (const bool may_poll : {false, true}) {
    std::atomic<int> calls = 0;
    on_one_block(2, {may_poll, [&] { ++calls; }}, [&](HostAllreduce& allreduce, int rank) {
      while (rank == 1 && calls < 3) std::this_thread::yield();
      std::vector<double> values{1.5};
      allreduce.sum(values, values);
      EXPECT_EQ(values[0], 3);
    });
  }
}

TEST(SharedSums, RanksFindOneBlockWhichOutlivesItsMaker) {
  on_ranks(3, [](Communicator& ranks) {
    std::optional<SharedSums> shared = open_shared_sums(ranks, ranks.find_hosts());
    EXPECT_TRUE(shared.has_value());
    if (!shared) return;
    std::vector<float> values(5000, static_cast<float>(ranks.rank()));
    shared->allreduce.sum(values, values);
    EXPECT_EQ(values, std::vector<float>(5000, 3));
  });
}

TEST(SharedBlock, IsNotMistakenForAnotherFile) {
  const std::unique_ptr<SharedBlock> block = SharedBlock::make(4096);
  const std::unique_ptr<SharedBlock> other = SharedBlock::make(4096);
  SharedBlock::Address address = block->address();
  EXPECT_NE(SharedBlock::find(address), nullptr);
  address.descriptor = other->address().descriptor;
  EXPECT_EQ(SharedBlock::find(address), nullptr);
  EXPECT_EQ(SharedBlock::find({}), nullptr);
}

}  // namespace
}  // namespace convoy
