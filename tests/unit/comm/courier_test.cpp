#include "comm/courier.h"

#include <gtest/gtest.h>

#include <future>
#include <memory>
#include <vector>

#include "support/errors.h"

namespace convoy {
namespace {

TEST(Courier, RunsJobsInOrderWhileItsOwnerGoesOn) {
  std::promise<void> owner_has_gone_on;
  std::vector<int> order;
  Courier courier;
  courier.post([&] { owner_has_gone_on.get_future().wait(); });
  const int64_t second = courier.post([&] { order.push_back(1); });
  order.push_back(0);
  owner_has_gone_on.set_value();
  courier.await(second);
  EXPECT_EQ(order, (std::vector{0, 1}));
}

TEST(Courier, HandsAFailureToItsOwnerAndRunsNoLaterJob) {
  bool has_run = false;
  Courier courier;
  courier.post([] { throw Error("the link broke"); });
  courier.post([&] { has_run = true; });
  EXPECT_TRUE(fails_with("the link broke", [&] { courier.await_all(); }));
  EXPECT_FALSE(has_run);
}

TEST(Courier, GivesUpAWaitWhenItIsDestroyed) {
  std::promise<void> has_begun;
  bool has_unwound = false;
  {
    Courier courier;
    courier.post([&] {
      const std::shared_ptr<void> guard(nullptr, [&](void* /*nothing*/) { has_unwound = true; });
      has_begun.set_value();
      for (Idler idler;;) idler.pause();
    });
    has_begun.get_future().wait();
  }
  EXPECT_TRUE(has_unwound);
}

}  // namespace
}  // namespace convoy
