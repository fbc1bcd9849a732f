#include "train/step/compression/compression.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "support/errors.h"
#include "support/ranks.h"
#include "train/step/compression/compressor.h"
#include "train/step/gradient_reducer.h"

namespace convoy {
namespace {

constexpr int64_t kRows = 21;
constexpr int64_t kColumns = 45;
constexpr Range kMatrix{16, 16 + kRows* kColumns};
constexpr int64_t kTail = 5;

/// A vector, a matrix, one too small to factor, and another matrix.
GradientLayout test_layout() { return {1600, {{{0, 10}, 10}, {kMatrix, kRows}, {{976, 988}, 3}, {{992, 1592}, 20}}}; }

std::vector<float> gradient_of(int step, int rank) {
  std::vector<float> gradient(test_layout().size + kTail);
  for (size_t i = 0; i < gradient.size(); ++i)
    gradient[i] = static_cast<float>(RandomKey(step).with(rank).uniform(i) - 0.5);
  return gradient;
}

double largest_gap(std::span<const float> one, std::span<const float> other) {
  double largest = 0;
  for (size_t i = 0; i < one.size(); ++i) largest = std::max<double>(largest, std::abs(one[i] - other[i]));
  return largest;
}

TEST(Compression, IsParsedAndSpeltAlike) {
  for (const std::string text : {"none", "bf16", "f16", "powersgd:1", "powersgd:64"})
    EXPECT_EQ(parse_compression(text).text(), text);
  for (const std::string text : {"powersgd", "powersgd:", "powersgd:0", "powersgd:65", "powersgd:2:2", "powersgd:x"})
    EXPECT_TRUE(fails_with("needs a rank from 1 to 64", [&] { parse_compression(text); }));
  for (const std::string text : {"", "bf16:2", "int8"})
    EXPECT_TRUE(fails_with("use none, bf16", [&] { parse_compression(text); }));
}

TEST(Compression, CountsTheBytesOfEachSum) {
  const GradientLayout layout = test_layout();
  const Range all{0, layout.size + kTail};
  using Sizes = std::vector<int64_t>;
  EXPECT_EQ(layout.message_bytes({}, all), Sizes{4 * all.size()});
  EXPECT_EQ(layout.message_bytes(parse_compression("f16"), all), (Sizes{3200, 20}));
  EXPECT_EQ(layout.message_bytes(parse_compression("powersgd:2"), all),
            (Sizes{4 * (all.size() - kMatrix.size() - 600 + 2 * (kRows + 20)), 8 * (kColumns + 30)}));
  EXPECT_EQ(layout.message_bytes(parse_compression("powersgd:64"), all), Sizes{4 * all.size()});
}

TEST(Compressor, WhatItHasSentAndWhatItKeepsAddUpToAllThatItWasGiven) {
  for (const char* kind : {"bf16", "f16", "powersgd:1", "powersgd:3"}) {
    SCOPED_TRACE(kind);
    on_ranks(
        3,
        [&](Communicator& ranks) {
          const GradientLayout layout = test_layout();
          const std::vector<Range> buckets{{0, 976}, {976, layout.size + kTail}};
          // Across hosts, so that the buckets travel in the background.
          const auto sync = make_allreduce_reducer(ranks, {.compression = parse_compression(kind), .may_time = false},
                                                   layout, buckets);
          std::vector<float> given(layout.size + kTail);
          std::vector<float> sent(given.size());
          for (int step = 0; step < 10; ++step) {
            for (int rank = 0; rank < ranks.size(); ++rank)
              add_values(given.data(), gradient_of(step, rank).data(), std::ssize(given));
            std::vector<float> gradient = gradient_of(step, ranks.rank());
            const std::array nodes{gradient.data()};
            for (const Range bucket : buckets) sync->start_exchange(nodes, {}, bucket);
            sync->finish_exchange();
            add_values(sent.data(), gradient.data(), std::ssize(sent));
          }
          EXPECT_GT(largest_gap(sent, given), 1e-4);
          add_values(sent.data(), sync->state().arrays.at(kResidualArray).data(), layout.size);
          EXPECT_LT(largest_gap(sent, given), 2e-5);
        },
        2);
  }
}

/// The columns of `matrix`, projected on the one direction that it gives `basis`.
std::vector<float> rank_one_product(std::span<const float> matrix, std::span<const float> basis) {
  std::vector<double> left(kRows);
  for (int64_t i = 0; i < kMatrix.size(); ++i) left[i / kColumns] += double{matrix[i]} * basis[i % kColumns];
  const double square = std::inner_product(left.begin(), left.end(), left.begin(), 0.0);
  std::vector<double> right(kColumns);
  for (int64_t i = 0; i < kMatrix.size(); ++i) right[i % kColumns] += matrix[i] * left[i / kColumns] / square;
  std::vector<float> product(kMatrix.size());
  for (int64_t i = 0; i < kMatrix.size(); ++i)
    product[i] = static_cast<float>(left[i / kColumns] * right[i % kColumns]);
  return product;
}

TEST(PowerSgd, FollowsItsDefinitionFromTheLastFactor) {
  on_ranks(1, [](Communicator& ranks) {
    const GradientLayout layout = test_layout();
    Compressor compressor(ranks, {.compression = parse_compression("powersgd:1")}, layout, false);
    for (int step = 0; step < 4; ++step) {
      std::vector<float> gradient = gradient_of(step, 0);
      std::vector<float> matrix(gradient.begin() + kMatrix.begin, gradient.begin() + kMatrix.end);
      add_values(matrix.data(), &compressor.residual()[kMatrix.begin], kMatrix.size());
      const std::vector<float> expected = rank_one_product(matrix, compressor.state().bases);
      compressor.sum(gradient.data(), {0, layout.size});
      EXPECT_LT(largest_gap(expected, std::span(gradient).subspan(kMatrix.begin)), 1e-5);
      // Each row of a product of rank one is a multiple of the next factor.
      const std::vector<float> basis = compressor.state().bases;
      EXPECT_NEAR(expected[0] * basis[1], expected[1] * basis[0], 1e-6);
    }
  });
}

TEST(PowerSgd, SendsAMatrixOfLowRankWholeEvenAfterZerosAndPassesOnWhatIsNotFinite) {
  on_ranks(2, [](Communicator& ranks) {
    const GradientLayout layout = test_layout();
    Compressor compressor(ranks, {.compression = parse_compression("powersgd:4")}, layout, false);
    std::vector<float> gradient(layout.size);
    compressor.sum(gradient.data(), {0, layout.size});
    EXPECT_EQ(gradient, std::vector<float>(layout.size));

    std::vector<float> expected(layout.size);
    for (int64_t i = 0; i < kMatrix.size(); ++i) {
      const auto term = [&](int rank) {
        return static_cast<float>(RandomKey(rank).uniform(i / kColumns) *
                                  (RandomKey(rank + 2).uniform(i % kColumns) - 0.5));
      };
      gradient[kMatrix.begin + i] = term(ranks.rank());
      expected[kMatrix.begin + i] = term(0) + term(1);
    }
    compressor.sum(gradient.data(), {0, layout.size});
    EXPECT_LT(largest_gap(gradient, expected), 1e-4);

    if (ranks.is_root()) gradient[kMatrix.begin + 100] = HUGE_VALF;
    compressor.sum(gradient.data(), {0, layout.size});
    EXPECT_FALSE(std::isfinite(gradient[kMatrix.begin + 100]));
  });
}

}  // namespace
}  // namespace convoy
