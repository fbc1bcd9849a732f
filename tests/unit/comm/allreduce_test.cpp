#include "comm/allreduce/allreduce.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "base/random.h"
#include "comm/collectives.h"
#include "support/ranks.h"

namespace convoy {
namespace {

// Around a grain, a rank count, an eager piece and a window of them.
constexpr std::array<size_t, 9> kAwkwardCounts{0, 1, 7, 17, 145, 1025, 15'361, 40'003, 260'001};

template <typename Value>
std::vector<Value> whole_terms(size_t count, int factor) {
  std::vector<Value> terms(count);
  Value* term = terms.data();
  for (size_t i = 0; i < count; ++i) term[i] = static_cast<Value>(static_cast<int>(i % 1021) * factor);
  return terms;
}

std::vector<float> rough_terms(size_t count, int rank) {
  std::vector<float> terms(count);
  for (size_t i = 0; i < count; ++i) terms[i] = static_cast<float>(RandomKey(rank).uniform(i) - 0.5);
  return terms;
}

void expect_same_bits_everywhere(Communicator& ranks, std::span<const float> values) {
  const std::vector<uint64_t> hashes = all_values(ranks, hash_bytes(std::as_bytes(values)));
  EXPECT_EQ(std::ranges::count(hashes, hashes[0]), ranks.size());
}

void expect_right_sums(Communicator& ranks, const AllreduceSettings& settings, std::span<const size_t> counts) {
  Allreduce allreduce(ranks, settings);
  const int total = ranks.size() * (ranks.size() + 1) / 2;
  for (const size_t count : counts) {
    const std::vector<float> values = whole_terms<float>(count, ranks.rank() + 1);
    std::vector<float> guarded(count + 2, -1);
    allreduce.sum(values, std::span(guarded).subspan(1, count));
    EXPECT_TRUE(guarded.front() == -1 && guarded.back() == -1) << count;
    EXPECT_TRUE(std::vector(guarded.begin() + 1, guarded.end() - 1) == whole_terms<float>(count, total)) << count;
    std::vector<double> doubles = whole_terms<double>(count / 2, ranks.rank() + 1);
    allreduce.sum(doubles);
    EXPECT_TRUE(doubles == whole_terms<double>(count / 2, total)) << count;
  }
  std::vector<float> rough = rough_terms(3001, ranks.rank());
  allreduce.sum(rough, rough);
  expect_same_bits_everywhere(ranks, rough);
}

class AllreduceOn : public testing::TestWithParam<int> {};

TEST_P(AllreduceOn, EveryMethodIsRightAtAwkwardCounts) {
  for (const AllreduceAlgorithm method :
       {AllreduceAlgorithm::Halving, AllreduceAlgorithm::Ring, AllreduceAlgorithm::WideRing}) {
    SCOPED_TRACE(kSumMethodNames.name(method));
    on_ranks(GetParam(), [&](Communicator& ranks) { expect_right_sums(ranks, {method}, kAwkwardCounts); });
  }
}

TEST_P(AllreduceOn, HostsWithUnevenRanksAgreeByRuleAndByTrial) {
  for (const int hosts : {1, 2, 3}) {
    on_ranks(
        GetParam(),
        [&](Communicator& ranks) {
          expect_right_sums(ranks, {.may_time = false}, std::array<size_t, 4>{0, 1, 1025, 70'001});
          expect_right_sums(ranks, {}, std::array<size_t, 1>{4099});
        },
        hosts);
  }
}

TEST_P(AllreduceOn, ARoundedSumAndItsResidualsAreTheExactSum) {
  constexpr size_t kCount = 5003;
  std::vector<double> exact(kCount);
  for (int rank = 0; rank < GetParam(); ++rank)
    std::ranges::transform(rough_terms(kCount, rank), exact, exact.begin(), std::plus());
  const auto check = [&](Communicator& ranks, const AllreduceSettings& settings, DType wire) {
    Allreduce allreduce(ranks, settings);
    std::vector<float> values = rough_terms(kCount, ranks.rank());
    std::vector<float> residual(kCount);
    allreduce.sum_rounded(values, wire, residual);
    expect_same_bits_everywhere(ranks, values);
    ranks.allreduce_sum(residual, residual);
    double largest_residual = 0;
    double largest_loss = 0;
    for (size_t i = 0; i < kCount; ++i) {
      largest_residual = std::max<double>(largest_residual, std::abs(residual[i]));
      largest_loss = std::max(largest_loss, std::abs(exact[i] - values[i] - residual[i]));
    }
    EXPECT_LT(largest_loss, 2e-6);
    EXPECT_LT(largest_residual, ranks.size() * (wire == DType::BF16 ? 0x1p-8 : 0x1p-11));
    EXPECT_EQ(largest_residual > 0, ranks.size() > 1);
  };
  on_ranks(GetParam(), [&](Communicator& ranks) {
    check(ranks, {AllreduceAlgorithm::Ring}, DType::BF16);
    check(ranks, {AllreduceAlgorithm::Halving}, DType::F16);
    check(ranks, {}, DType::BF16);
  });
  on_ranks(
      GetParam(), [&](Communicator& ranks) { check(ranks, {.may_time = false}, DType::BF16); }, 2);
}

INSTANTIATE_TEST_SUITE_P(Ranks, AllreduceOn, testing::Range(1, 10));

TEST(Allreduce, F16KeepsWhatIsTooLargeForLaterAndPassesOnWhatIsNotFinite) {
  on_ranks(2, [](Communicator& ranks) {
    Allreduce allreduce(ranks);
    std::vector<float> values{1e6F, ranks.is_root() ? HUGE_VALF : 0, ranks.is_root() ? 0 : NAN};
    std::vector<float> residual(values.size());
    allreduce.sum_rounded(values, DType::F16, residual);
    ranks.allreduce_sum(residual, residual);
    EXPECT_EQ(values[0], 65504);
    EXPECT_EQ(values[0] + residual[0], 2e6);
    EXPECT_FALSE(std::isfinite(values[1]) || std::isfinite(values[2]));
  });
}

TEST(AllreduceTuner, EveryRankTakesTheMethodThatIsQuickestForAll) {
  for (const AllreduceAlgorithm quickest :
       {AllreduceAlgorithm::Mpi, AllreduceAlgorithm::Halving, AllreduceAlgorithm::Ring}) {
    on_ranks(2, [&](Communicator& ranks) {
      AllreduceTuner trials(ranks, 2, 1);
      int calls = 0;
      const auto sum = [&](AllreduceAlgorithm method, std::span<float> /*zeros*/) {
        ++calls;
        if (method != quickest && ranks.rank() == 1) std::this_thread::sleep_for(std::chrono::milliseconds(20));
      };
      const SumChoice choice = trials.choose(20'000, sum);
      EXPECT_EQ(choice.best, quickest);
      EXPECT_NE(choice.own, AllreduceAlgorithm::Mpi);
      calls = 0;
      trials.choose(30'000, sum);
      EXPECT_EQ(calls, 0);
    });
  }
}

}  // namespace
}  // namespace convoy
