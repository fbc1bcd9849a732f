#include "forecast/step_timing.h"

#include <gtest/gtest.h>

namespace convoy {
namespace {

TEST(ExpectedSlowest, GrowsFromTheMeanToTheLongest) {
  const std::vector<double> die{3, 1, 6, 2, 5, 4};
  EXPECT_NEAR(expected_slowest(die, 1), 3.5, 1e-12);
  EXPECT_NEAR(expected_slowest(die, 2), 161.0 / 36, 1e-12);
  EXPECT_NEAR(expected_slowest(die, 512), 6, 1e-12);
}

}  // namespace
}  // namespace convoy
