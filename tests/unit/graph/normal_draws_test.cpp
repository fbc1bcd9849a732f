#include "graph/normal_draws.h"

#include <gtest/gtest.h>

#include <bit>
#include <vector>

namespace convoy {
namespace {

TEST(NormalDraws, ManyAtOnceHaveTheBitsOfEachAlone) {
  uint64_t seed = 0;
  for (const double scale : {1.0, 0.0208, 3e-4, 1e-42, 0.0}) {
    for (const size_t count : {1, 255, 257, 1'000'000}) {
      const RandomKey key(seed++);
      std::vector<float> values(count);
      fill_with_normal_draws(key, scale, values);
      for (size_t i = 0; i < count; ++i)
        ASSERT_EQ(std::bit_cast<uint32_t>(values[i]), std::bit_cast<uint32_t>(normal_draw(key, i, scale))) << i;
    }
  }
}

}  // namespace
}  // namespace convoy
