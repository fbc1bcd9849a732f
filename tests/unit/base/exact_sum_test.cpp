#include "base/parallel/exact_sum.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "base/random.h"

namespace convoy {
namespace {

TEST(ExactSum, HasTheSameBitsInAnyOrderAndLosesNoSmallTerm) {
  std::vector<float> terms{1e-30F};
  for (uint64_t i = 0; i < 1000; ++i) {
    const auto term = static_cast<float>(std::ldexp(RandomKey(1).uniform(i), static_cast<int>(i % 200) - 100));
    terms.insert(terms.end(), {term, -term});
  }
  std::ranges::sort(terms);
  std::array<ExactSum, 3> parts;
  for (size_t i = 0; i < terms.size(); ++i) parts[i * i % 3].add(terms[i]);
  parts[2].add(parts[1]);
  parts[2].add(parts[0]);
  EXPECT_EQ(parts[2].value(), double{1e-30F});
}

TEST(ExactSum, HoldsTheSquareOfAnyFloatAndShowsWhatIsNotFinite) {
  ExactSum sum;
  sum.add(std::ldexp(1.5, 266));
  EXPECT_EQ(sum.value(), std::ldexp(1.5, 266));
  sum.add(HUGE_VAL);
  EXPECT_EQ(sum.value(), HUGE_VAL);
  sum.add(NAN);
  EXPECT_TRUE(std::isnan(sum.value()));
}

}  // namespace
}  // namespace convoy
