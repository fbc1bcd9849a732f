#include "bench/allreduce_bench.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "support/errors.h"
#include "support/ranks.h"
#include "support/wrapped_communicator.h"

namespace convoy {
namespace {

using Sizes = std::vector<int64_t>;

TEST(SweepSizes, DoubleFrom8BytesTo32MegabytesByDefault) {
  const Sizes sizes = sweep_sizes({});
  ASSERT_EQ(sizes.size(), 23);
  EXPECT_EQ(sizes.front(), 8);
  EXPECT_EQ(sizes.back(), 32 << 20);
  EXPECT_EQ(sweep_sizes({.min_bytes = 64 << 20}), Sizes{64 << 20});
}

TEST(SweepSizes, GrowByAFactorOrAStepInWholeFloats) {
  EXPECT_EQ(sweep_sizes({.min_bytes = 10, .max_bytes = 100, .step_factor = 3}), (Sizes{8, 28, 88}));
  EXPECT_EQ(sweep_sizes({.min_bytes = 0, .max_bytes = 16}), (Sizes{0, 4, 8, 16}));
  EXPECT_EQ(sweep_sizes({.min_bytes = 8, .max_bytes = 28, .step_bytes = 10}), (Sizes{8, 16, 28}));
  EXPECT_EQ(sweep_sizes({.min_bytes = 0, .max_bytes = 2 << 20, .step_factor = 1}), (Sizes{0, 1 << 20, 2 << 20}));
}

TEST(SweepSizes, NoSizesOrTooManyAreRefused) {
  EXPECT_TRUE(fails_with("more than -e", [] { sweep_sizes({.min_bytes = 16, .max_bytes = 8}); }));
  EXPECT_TRUE(fails_with("over 100,000 sizes", [] { sweep_sizes({.step_bytes = 1}); }));
}

/// Spoils the last value of each sum of 16 floats.
class FaultyLink final : public WrappedCommunicator {
 public:
  FaultyLink(Communicator& real, bool faulty) : WrappedCommunicator(real.duplicate()), faulty_(faulty) {}

  using WrappedCommunicator::allreduce_sum;
  void allreduce_sum(std::span<const float> values, std::span<float> sums) override {
    real().allreduce_sum(values, sums);
    if (faulty_ && sums.size() == 16) sums.back() += 1;
  }

  std::unique_ptr<Communicator> duplicate() override { return std::make_unique<FaultyLink>(real(), faulty_); }

 private:
  bool faulty_;
};

/// Rank 0's outcome for 0, 4, 16, 64 and 256 bytes.
Outcome short_bench(int size, std::optional<int> faulty_rank, int64_t checks = 1) {
  Outcome outcome;
  on_ranks(size, [&](Communicator& ranks) {
    FaultyLink link(ranks, ranks.rank() == faulty_rank);
    const Outcome own = bench_allreduce({.min_bytes = 0,
                                         .max_bytes = 256,
                                         .step_factor = 4,
                                         .iterations = 2,
                                         .warmup_iterations = 1,
                                         .checks = checks,
                                         .algorithm = AllreduceChoice::Mpi},
                                        link);
    if (ranks.is_root()) outcome = own;
  });
  return outcome;
}

TEST(AllreduceBench, SoundRanksHaveNoWrongValues) {
  for (const int size : {1, 2, 3, 17}) {
    const Outcome outcome = short_bench(size, std::nullopt);
    EXPECT_FALSE(outcome.failure.has_value());
    EXPECT_TRUE(mentions(outcome.text, "# Out of bounds values : 0 OK"));
    const auto report = nlohmann::json::parse(outcome.json);
    EXPECT_EQ(report["ranks"], size);
    ASSERT_EQ(report["results"].size(), 5);
    for (const auto& row : report["results"]) {
      EXPECT_EQ(row["wrong"], 0);
      const double rate = row["bytes"].get<double>() / row["time_us"].get<double>() / 1e3;
      EXPECT_NEAR(row["algbw_gbytes_s"], rate, 1e-9 * rate);
      EXPECT_NEAR(row["busbw_gbytes_s"], rate * 2 * (size - 1) / size, 1e-9 * rate);
    }
  }
}

TEST(AllreduceBench, OneWrongValueOnAnotherRankIsCaught) {
  const Outcome outcome = short_bench(3, 2);
  ASSERT_TRUE(outcome.failure.has_value());
  EXPECT_TRUE(mentions(outcome.failure->what(), "2 wrong values"));
  EXPECT_TRUE(mentions(outcome.text, "# Out of bounds values : 2 FAILED"));
  const auto report = nlohmann::json::parse(outcome.json);
  for (const auto& row : report["results"]) EXPECT_EQ(row["wrong"], row["bytes"] == 64 ? 2 : 0);
}

TEST(AllreduceBench, UncheckedSumsAreNotCountedAsRight) {
  const Outcome outcome = short_bench(2, 1, 0);
  EXPECT_TRUE(mentions(outcome.text, "N/A"));
  EXPECT_TRUE(nlohmann::json::parse(outcome.json)["results"][3]["wrong"].is_null());
}

TEST(AllreduceBench, MessagesTooLargeForMemoryStopAllRanks) {
  const Error error =
      shared_error_of(2, [](Communicator& ranks) { time_allreduce({.min_bytes = int64_t{1} << 47}, ranks); });
  EXPECT_TRUE(mentions(error.what(), "do not fit"));
}

}  // namespace
}  // namespace convoy
