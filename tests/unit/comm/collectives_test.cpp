#include "comm/collectives.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/os/machine.h"
#include "support/errors.h"
#include "support/ranks.h"

namespace convoy {
namespace {

class Collectives : public testing::TestWithParam<int> {};

TEST_P(Collectives, AllreduceSumsInPlaceAndOutOfPlace) {
  on_ranks(GetParam(), [](Communicator& ranks) {
    for (const int length : {0, 1, 1001}) {
      std::vector<float> values;
      std::vector<float> expected;
      for (int i = 0; i < length; ++i) {
        values.push_back(static_cast<float>(i + 2 * ranks.rank()));
        expected.push_back(static_cast<float>(ranks.size() * (i + ranks.size() - 1)));
      }
      std::vector<float> sums(length, -1);
      ranks.allreduce_sum(values, sums);
      ranks.allreduce_sum(values, values);
      EXPECT_EQ(sums, expected);
      EXPECT_EQ(values, expected);
    }
  });
}

TEST_P(Collectives, AllreduceRoundsAlikeOnEveryRank) {
  std::vector<float> sums{1e8, 0.3, -1e8, 0.7, 1e-3};
  sums.resize(GetParam(), 0.1);
  on_ranks(GetParam(), [&](Communicator& ranks) {
    const std::span<float> own(&sums[ranks.rank()], 1);
    ranks.allreduce_sum(own, own);
  });
  for (int rank = 0; rank < GetParam(); ++rank) EXPECT_EQ(sums[rank], sums[0]);
}

TEST_P(Collectives, NoRankPassesABarrierBeforeAllReachIt) {
  std::atomic<int> arrivals = 0;
  on_ranks(GetParam(), [&](Communicator& ranks) {
    for (int round = 1; round <= 20; ++round) {
      ++arrivals;
      ranks.barrier();
      EXPECT_GE(arrivals, round * ranks.size());
    }
  });
}

TEST_P(Collectives, BroadcastsReplaceValuesOfAnyLength) {
  on_ranks(GetParam(), [](Communicator& ranks) {
    using Texts = std::vector<std::string>;
    for (const Texts& sent : {Texts{}, Texts{""}, Texts{"one", "", std::string("t\0o", 3)}}) {
      Texts texts = ranks.is_root() ? sent : Texts{"stale", "text"};
      broadcast_texts(ranks, texts);
      EXPECT_EQ(texts, sent);
    }
  });
}

TEST_P(Collectives, GathersKeepTheOrderOfTheRanks) {
  on_ranks(GetParam(), [](Communicator& ranks) {
    const auto text_of_rank = [](int rank) { return std::string(rank % 3, static_cast<char>('a' + rank)); };
    std::string joined = text_of_rank(ranks.rank());
    append_on_root(ranks, joined);
    std::vector<std::string> texts;
    std::vector<double> halves;
    std::string all;
    for (int rank = 0; rank < ranks.size(); ++rank) {
      all += texts.emplace_back(text_of_rank(rank));
      halves.push_back(rank / 2.0);
    }
    EXPECT_EQ(joined, ranks.is_root() ? all : texts[ranks.rank()]);
    EXPECT_EQ(all_texts(ranks, texts[ranks.rank()]), texts);
    EXPECT_EQ(all_values(ranks, ranks.rank() / 2.0), halves);
  });
}

TEST_P(Collectives, CountsAreAddedOnRootAlone) {
  on_ranks(GetParam(), [](Communicator& ranks) {
    for (const size_t length : {0, 3, 300'000}) {  // the longest is added in pieces
      const int64_t large = int64_t{1} << 55;      // beyond the integers that a double holds
      std::vector<int64_t> counts(length, large + ranks.rank());
      add_on_root(ranks, counts);
      const int64_t sum = ranks.size() * large + ranks.size() * (ranks.size() - 1) / 2;
      EXPECT_TRUE(counts == std::vector<int64_t>(length, ranks.is_root() ? sum : large + ranks.rank()));
    }
  });
}

TEST_P(Collectives, EveryRankGetsTheBytesOfTheFollowingRanks) {
  // Some ranks have nothing, and some more than one message holds.
  const auto bytes_of_rank = [](int rank) { return Bytes(size_t{35'000} * (rank % 3), static_cast<std::byte>(rank)); };
  std::atomic<int64_t> sent = 0;
  std::atomic<int64_t> received = 0;
  on_ranks(GetParam(), [&](Communicator& ranks) {
    Bytes expected;
    for (int i = 0; i < ranks.size(); ++i) append(expected, bytes_of_rank((ranks.rank() + i) % ranks.size()));
    Bytes bytes = bytes_of_rank(ranks.rank());
    received += std::ssize(expected) - std::ssize(bytes);
    sent += append_from_all(ranks, bytes);
    EXPECT_TRUE(bytes == expected);
  });
  EXPECT_EQ(sent, received);
}

TEST_P(Collectives, ADuplicateCanBeUsedAlongsideItsOriginal) {
  on_ranks(GetParam(), [](Communicator& ranks) {
    const auto sum_often = [](Communicator& channel, float value) {
      for (int i = 0; i < 50; ++i) {
        std::vector<float> sum{value};
        channel.allreduce_sum(sum, sum);
        EXPECT_EQ(sum[0], value * channel.size());
      }
    };
    const std::unique_ptr<Communicator> first = ranks.duplicate();
    const std::unique_ptr<Communicator> second = ranks.duplicate();
    const std::jthread one([&] { sum_often(*first, 10); });
    const std::jthread other([&] { sum_often(*second, 100); });
    sum_often(ranks, 1);
  });
}

TEST_P(Collectives, TogetherReturnsEachRanksResultAndOnRootRunsOnce) {
  std::atomic<int> runs = 0;
  on_ranks(GetParam(), [&](Communicator& ranks) {
    EXPECT_EQ(*together(ranks, [&] { return std::make_unique<int>(ranks.rank()); }), ranks.rank());
    on_root(ranks, [&] { ++runs; });
    EXPECT_EQ(runs, 1);
    require_agreement(ranks, "same", "the values", "");
  });
}

TEST_P(Collectives, AFailureOnAllRanksOrOnRootNamesNoRank) {
  const auto fail = [] { throw Error("no such file"); };
  EXPECT_STREQ(shared_error_of(GetParam(), [&](Communicator& ranks) { together(ranks, fail); }).what(), "no such file");
  EXPECT_STREQ(shared_error_of(GetParam(), [&](Communicator& ranks) { on_root(ranks, fail); }).what(), "no such file");
}

INSTANTIATE_TEST_SUITE_P(Ranks, Collectives, testing::Values(1, 2, 3, 5, 8, 11), testing::PrintToStringParamName());

TEST(MessageCounts, ControlCollectivesGrowWithTheLogarithmOfTheRanks) {
  for (const int size : {8, 32, 128}) {
    const std::vector<int64_t> messages = messages_on_ranks(size, [](Communicator& ranks) {
      std::vector<int64_t> numbers{ranks.rank()};
      Bytes bytes(10);
      add_on_root(ranks, numbers);                         // 1 message for each level of a tree
      append_on_root(ranks, numbers);                      // 2
      append_from_all(ranks, bytes);                       // 4
      all_values(ranks, ranks.rank());                     // 1
      all_texts(ranks, "text");                            // 2
      require_agreement(ranks, "same", "the values", "");  // 3
      on_root(ranks, [] {});                               // 1
    });
    EXPECT_EQ(std::ranges::max(messages), 14 * std::log2(size)) << size;
  }
}

TEST(Together, TheLowestFailingRankIsNamedOnAll) {
  const Error error = shared_error_of(5, [](Communicator& ranks) {
    together(ranks, [&] {
      if (ranks.rank() == 2) throw usage_error("bad option", "mend it");
      if (ranks.rank() == 4) throw Error("something else");
    });
  });
  EXPECT_EQ(error.what(), "rank 2 on " + host_name() + ": bad option");
  EXPECT_EQ(error.hint(), "mend it");
  EXPECT_EQ(error.kind(), ErrorKind::Usage);
}

TEST(Together, RunningOutOfMemoryIsSharedToo) {
  const Error error = shared_error_of(2, [](Communicator& ranks) {
    share_failure(ranks, ranks.is_root() ? nullptr : std::make_exception_ptr(std::bad_alloc()));
  });
  EXPECT_TRUE(mentions(error.what(), "out of memory"));
}

TEST(Together, DisagreementNamesRootAndTheRanksThatDiffer) {
  const Error error = shared_error_of(4, [](Communicator& ranks) {
    require_agreement(ranks, ranks.rank() == 2 ? "beef" : "cafe", "the weights", "look into it");
  });
  EXPECT_TRUE(mentions(error.what(), "the weights differ: rank 0 on " + host_name() + " has cafe"));
  EXPECT_TRUE(mentions(error.what(), "rank 2 on " + host_name() + " has beef"));
  EXPECT_FALSE(mentions(error.what(), "rank 1"));
  EXPECT_EQ(error.hint(), "look into it");
}

}  // namespace
}  // namespace convoy
