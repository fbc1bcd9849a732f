#include "report/plot/axis.h"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "base/random.h"
#include "report/plot/figure.h"

namespace convoy {
namespace {

using Labels = std::vector<std::string>;

Labels labels_of(AxisKind kind, const std::vector<double>& values) {
  const AxisScale ruler({"", kind}, values);
  Labels labels;
  for (const Tick& tick : ruler.ticks()) {
    if (!tick.text.empty()) labels.push_back(tick.text + (tick.exponent.empty() ? "" : '^' + tick.exponent));
  }
  return labels;
}

TEST(AxisScale, TicksAreRoundAndPlain) {
  EXPECT_EQ(labels_of(AxisKind::Linear, {0.81, 0.847}), (Labels{"0.81", "0.82", "0.83", "0.84"}));
  EXPECT_EQ(labels_of(AxisKind::Linear, {-1000, 1000}), (Labels{"−1,000", "−500", "0", "500", "1,000"}));
  EXPECT_EQ(labels_of(AxisKind::Whole, {1, 3}), (Labels{"1", "2", "3"}));
  EXPECT_EQ(labels_of(AxisKind::Log, {0.001, 0, 1}), (Labels{"0.001", "0.01", "0.1", "1"}));
  EXPECT_EQ(labels_of(AxisKind::Log, {1e-7, 1e-5}), (Labels{"10^−7", "10^−6", "10^−5"}));
  EXPECT_EQ(labels_of(AxisKind::Sizes, {8, 8 << 20}), (Labels{"32 B", "1 KiB", "32 KiB", "1 MiB"}));
}

TEST(AxisScale, AnyValuesFitAndGetAFewDifferentLabels) {
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    const RandomKey key(seed);
    const AxisKind kind = seed % 2 == 0 ? AxisKind::Log : AxisKind::Linear;
    const double first = std::pow(10, 40 * key.uniform(0) - 20) * (seed % 4 == 1 ? -1 : 1);
    const std::vector<double> values{first, first + std::abs(first) * std::pow(10, 30 * key.uniform(1) - 18)};
    const AxisScale ruler({"", kind}, values);
    for (const double value : values) ASSERT_TRUE(ruler.share_of(value) > 0 && ruler.share_of(value) < 1) << seed;
    const Labels labels = labels_of(kind, values);
    ASSERT_TRUE(labels.size() >= 2 && labels.size() <= 8) << seed;
    ASSERT_EQ(std::set(labels.begin(), labels.end()).size(), labels.size()) << seed;
  }
}

TEST(Label, LosesItsMiddleBetweenLetters) {
  EXPECT_EQ(shortened_label("ééééé", 5), "ééééé");
  EXPECT_EQ(shortened_label("aéééééz", 5), "aé…éz");
}

}  // namespace
}  // namespace convoy
