#include "eval/line_sorter.h"

#include <gtest/gtest.h>

#include <string>

#include "base/random.h"

namespace convoy {
namespace {

TEST(LineSorter, SortsWhetherOrNotTheLinesFitInMemory) {
  constexpr int64_t kLines = 1000;
  const auto line_of = [](int64_t key) { return std::string(key % 7 == 0 ? 300 : key % 5, 'x') + std::to_string(key); };
  for (const int64_t run_bytes : {1, 200, 5000, 1 << 20}) {
    LineSorter sorter(run_bytes);
    const Permutation order(kLines, RandomKey(run_bytes));
    std::string expected;
    for (int64_t i = 0; i < kLines; ++i) {
      Bytes record;
      append_keyed_line(record, order(i), line_of(order(i)));
      sorter.add(record);
      expected += line_of(i);
    }
    std::string found;
    sorter.drain([&](ByteView lines) { found += text_of(lines); });
    EXPECT_EQ(found, expected) << run_bytes;
  }
}

}  // namespace
}  // namespace convoy
