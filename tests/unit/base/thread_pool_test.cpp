#include "base/parallel/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "support/errors.h"

namespace convoy {
namespace {

TEST(ThreadPool, EachMemberIsAlwaysTheSameThreadAndTheFirstIsTheCaller) {
  for (const bool spin : {false, true}) {
    for (const int size : {1, 2, 5}) {
      ThreadPool thread_pool(size, spin);
      std::vector<std::thread::id> first(size);
      thread_pool.run([&](int member) { first[member] = std::this_thread::get_id(); });
      EXPECT_EQ(first[0], std::this_thread::get_id());
      EXPECT_EQ(std::ssize(std::set(first.begin(), first.end())), size);

      std::vector<int> calls(size);
      for (int round = 1; round <= 50; ++round) {
        thread_pool.run([&](int member) { calls[member] += first[member] == std::this_thread::get_id() ? 1 : 0; });
        ASSERT_EQ(calls, std::vector<int>(size, round));
      }
    }
  }
}

TEST(ThreadPool, ForEachTakesEveryItemOnce) {
  ThreadPool thread_pool(3, false);
  for (const int items : {0, 1, 2, 1000}) {
    std::vector<std::atomic<int>> calls(items);
    thread_pool.for_each(items, [&](int64_t item) { ++calls.at(item); });
    EXPECT_EQ(std::count(calls.begin(), calls.end(), 1), items);
  }
}

TEST(ThreadPool, RethrowsTheLowestFailureAndCanBeUsedAgain) {
  ThreadPool thread_pool(4, false);
  const auto fail_from_two = [](int64_t number) {
    if (number >= 2) throw Error(std::to_string(number));
  };
  for (int round = 0; round < 50; ++round) {
    ASSERT_EQ(error_of([&] { thread_pool.run(fail_from_two); }), "2");
    ASSERT_EQ(error_of([&] { thread_pool.for_each(100, fail_from_two); }), "2");
    ASSERT_NO_THROW(thread_pool.for_each(2, fail_from_two));
  }
}

}  // namespace
}  // namespace convoy
