#include "data/encoding/calendar.h"

#include <gtest/gtest.h>

namespace convoy {
namespace {

/// In days.
std::vector<int64_t> periods_for(TimeKind kind, int64_t rows, double days) {
  std::vector<int64_t> periods;
  for (const Cycle& cycle : choose_cycles(kind, {.count = rows, .min = 0, .max = days * kSecondsInDay}))
    periods.push_back(cycle.period / kSecondsInDay);
  return periods;
}

TEST(Calendar, GivesOnlyTheCyclesThatTheDataCovers) {
  using Days = std::vector<int64_t>;
  EXPECT_EQ(periods_for(TimeKind::Date, 10, 9), Days{});
  EXPECT_EQ(periods_for(TimeKind::Date, 365, 364), Days{7});
  EXPECT_EQ(periods_for(TimeKind::Date, 730, 729), (Days{7, 365}));
  EXPECT_EQ(periods_for(TimeKind::Date, 36, 1065), Days{365});
  EXPECT_EQ(periods_for(TimeKind::DateTime, 72, 3), Days{1});
  EXPECT_EQ(periods_for(TimeKind::DateTime, 720, 30), (Days{1, 7}));
  EXPECT_EQ(periods_for(TimeKind::Time, 5, 0.3), Days{1});
}

TEST(Calendar, AWeekdayIsTheSameAtAnyHourAndBefore1970) {
  const Cycle week{.period = 7 * kSecondsInDay, .step = kSecondsInDay, .harmonics = 3};
  const auto encoded = [&](double days) {
    std::vector<float> values(6);
    week.encode(days * kSecondsInDay, values.data());
    return values;
  };
  EXPECT_EQ(encoded(-0.5), encoded(6));
  EXPECT_EQ(encoded(7006.9), encoded(6));
  EXPECT_NE(encoded(5), encoded(6));
  EXPECT_EQ(encoded(NAN), std::vector<float>(6));
}

TEST(Calendar, WritesIso8601) {
  EXPECT_EQ(time_text(1709164800, TimeKind::Date), "2024-02-29");
  EXPECT_EQ(time_text(1700000000.1, TimeKind::DateTime), "2023-11-14T22:13:20.1");
  EXPECT_EQ(time_text(-0.25, TimeKind::DateTime), "1969-12-31T23:59:59.75");
  EXPECT_EQ(time_text(52200, TimeKind::Time), "14:30:00");
  EXPECT_EQ(time_text(NAN, TimeKind::Date), "");
}

}  // namespace
}  // namespace convoy
