#include "comm/progress_thread.h"

#include <gtest/gtest.h>

#include <future>
#include <memory>
#include <vector>

#include "support/errors.h"

namespace convoy {
namespace {

TEST(ProgressThread, RunsJobsInOrderWhileItsOwnerGoesOn) {
  std::promise<void> owner_has_gone_on;
  std::vector<int> order;
  ProgressThread progress_thread;
  progress_thread.post([&] { owner_has_gone_on.get_future().wait(); });
  const int64_t second = progress_thread.post([&] { order.push_back(1); });
  order.push_back(0);
  owner_has_gone_on.set_value();
  progress_thread.await(second);
  EXPECT_EQ(order, (std::vector{0, 1}));
}

TEST(ProgressThread, HandsAFailureToItsOwnerAndRunsNoLaterJob) {
  bool has_run = false;
  ProgressThread progress_thread;
  progress_thread.post([] { throw Error("the link broke"); });
  progress_thread.post([&] { has_run = true; });
  EXPECT_TRUE(fails_with("the link broke", [&] { progress_thread.await_all(); }));
  EXPECT_FALSE(has_run);
}

TEST(ProgressThread, GivesUpAWaitWhenItIsDestroyed) {
  std::promise<void> has_begun;
  bool has_unwound = false;
  {
    ProgressThread progress_thread;
    progress_thread.post([&] {
      const std::shared_ptr<void> guard(nullptr, [&](void* /*nothing*/) { has_unwound = true; });
      has_begun.set_value();
      for (Backoff backoff;;) backoff.pause();
    });
    has_begun.get_future().wait();
  }
  EXPECT_TRUE(has_unwound);
}

}  // namespace
}  // namespace convoy
