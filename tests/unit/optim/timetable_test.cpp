#include "optim/timetable.h"

#include <gtest/gtest.h>

#include "base/random.h"
#include "optim/schedule.h"
#include "support/errors.h"

namespace convoy {
namespace {

TEST(Timetable, EachEpochTakesEverySampleOnceAndEndsOnAShortBatch) {
  const Timetable timetable(101, 20, {3, true});
  EXPECT_EQ(timetable.steps(), 18);
  EXPECT_EQ(timetable.samples(), 303);
  for (int64_t epoch = 0; epoch < timetable.epochs(); ++epoch) {
    int64_t next = 0;
    for (int64_t step = timetable.steps_of(epoch).begin; step < timetable.steps_of(epoch).end; ++step) {
      EXPECT_EQ(timetable.epoch_of(step), epoch);
      EXPECT_EQ(timetable.batch_of(step), (Range{next, next == 100 ? 101 : next + 20}));
      next = timetable.batch_of(step).end;
    }
    EXPECT_EQ(next, 101);
  }
}

TEST(Timetable, PartsAndRoundsTakeEverySampleOfEveryEpochOnce) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const auto draw = [&](int counter, int64_t most) {
      return 1 + static_cast<int64_t>(RandomKey(seed).bits(counter) % most);
    };
    const int64_t samples = 20 + draw(0, 200);
    const int64_t parts = draw(1, 7);
    const int64_t rounds = draw(2, 5);
    std::vector<int> uses(5 * samples);
    int64_t total = 0;
    for (int64_t job = 0; job < parts * rounds; ++job) {
      const Timetable timetable(samples, draw(3, 40), {5, true}, {job % parts, parts}, {job / parts, rounds});
      total += timetable.samples();
      for (int64_t step = timetable.first_step(); step < timetable.steps(); ++step) {
        const Range batch = timetable.batch_of(step);
        for (int64_t i = batch.begin; i < batch.end; ++i) ++uses.at(timetable.epoch_of(step) * samples + i);
      }
    }
    ASSERT_EQ(uses, std::vector(5 * samples, 1)) << seed;
    ASSERT_EQ(total, 5 * samples) << seed;
  }
}

TEST(Timetable, ACountOfStepsMayEndInMidEpoch) {
  const Timetable timetable(101, 20, {8, false});
  EXPECT_EQ(timetable.epochs(), 2);
  EXPECT_EQ(timetable.steps_of(1), (Range{6, 8}));
  EXPECT_EQ(timetable.samples(), 141);
}

TEST(Timetable, ABatchIsNoLargerThanTheData) {
  const Timetable timetable(7, INT64_MAX, {2, true});
  EXPECT_EQ(timetable.steps(), 2);
  EXPECT_EQ(timetable.batch_of(1), (Range{0, 7}));
}

TEST(Timetable, ALengthThatWouldOverflowIsRefused) {
  for (const bool in_epochs : {false, true})
    EXPECT_TRUE(fails_with("over 2^48 samples", [&] { return Timetable(101, 20, {INT64_MAX, in_epochs}); }));
}

TEST(Interval, IsInEpochsUnlessItSaysSteps) {
  const Timetable timetable(100, 10, {});
  const auto steps_in = [&](const char* text) { return timetable.steps_in(parse_interval(text, "--val-every")); };
  EXPECT_EQ(steps_in("2"), 20);
  EXPECT_EQ(steps_in("1epoch"), 10);
  EXPECT_EQ(steps_in("3 epochs"), 30);
  EXPECT_EQ(steps_in("500steps"), 500);
  for (const char* text : {"", "0", "-1", "1.5epochs", "steps", "5minutes", "99999999999999999999"})
    EXPECT_TRUE(fails_with("--val-every", [&] { steps_in(text); })) << text;
}

/// Over four epochs of three steps.
double rate_factor(const char* schedule, int64_t step) {
  return parse_schedule(schedule).factor(step, Timetable(5, 2, {4, true}));
}

TEST(Schedule, StartsAtTheFullRateAndNeverReachesZero) {
  for (const char* schedule : {"constant", "linear", "cosine", "step:1"}) {
    EXPECT_EQ(rate_factor(schedule, 0), 1) << schedule;
    EXPECT_GT(rate_factor(schedule, 11), 0) << schedule;
  }
}

TEST(Schedule, FollowsItsCurve) {
  EXPECT_EQ(rate_factor("constant", 11), 1);
  EXPECT_DOUBLE_EQ(rate_factor("linear", 3), 0.75);
  EXPECT_DOUBLE_EQ(rate_factor("cosine", 4), 0.75);
  EXPECT_DOUBLE_EQ(rate_factor("cosine", 6), 0.5);
}

TEST(Schedule, StepsDownAfterWholeEpochs) {
  EXPECT_EQ(rate_factor("step:1,3:0.5", 2), 1);
  EXPECT_EQ(rate_factor("step:1,3:0.5", 3), 0.5);
  EXPECT_EQ(rate_factor("step:1,3:0.5", 8), 0.5);
  EXPECT_EQ(rate_factor("step:1,3:0.5", 9), 0.25);
  EXPECT_DOUBLE_EQ(rate_factor("step:2", 6), 0.1);
}

TEST(Schedule, AWarmupOfAnyLengthRisesAndNeverPassesTheFullRate) {
  const Timetable timetable(5, 2, {12, false});
  for (int64_t length = 0; length <= 14; ++length) {
    const Schedule schedule = parse_schedule("cosine", std::to_string(length) + "steps");
    for (int64_t step = 0; step < timetable.steps(); ++step) {
      const double factor = schedule.factor(step, timetable);
      EXPECT_TRUE(factor > 0 && factor <= 1) << length << ", " << step;
      EXPECT_EQ(factor == 1, step == length - 1 || step == length) << length << ", " << step;
    }
  }
}

TEST(Schedule, MistakesAreRefused) {
  for (const char* text :
       {"", "cos", "step", "step:", "step:0", "step:1,,2", "step:1:0", "step:1:nan", "step:1:inf", "step:1:0.1:2"})
    EXPECT_TRUE(fails_with("is not a schedule", [&] { parse_schedule(text); })) << text;
}

}  // namespace
}  // namespace convoy
