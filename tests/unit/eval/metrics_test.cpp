#include "eval/metrics.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/random.h"
#include "eval/roc_curves.h"
#include "eval/scorer.h"
#include "support/errors.h"
#include "support/ranks.h"

namespace convoy {
namespace {

using Floats = std::vector<float>;

Metrics scores_of(const Floats& outputs, const Floats& targets, const Preprocessing& preprocessing) {
  const int64_t width = preprocessing.targets.outputs();
  const int64_t values = preprocessing.targets.values();
  const std::unique_ptr<Scorer> scorer = make_scorer(preprocessing.targets, std::ssize(outputs) / width);
  const std::vector<double> truth(targets.begin(), targets.end());
  Answer answer;
  for (int64_t i = 0; i < std::ssize(outputs) / width; ++i) {
    answer.assign(std::span(outputs).subspan(i * width, width), preprocessing);
    scorer->add(i, answer, std::span(truth).subspan(i * values, values));
  }
  Metrics metrics;
  scorer->finish(metrics);
  return metrics;
}

ClassMetrics class_scores(const Floats& outputs, const Floats& labels) {
  const Targets targets{TargetKind::Class, std::vector<std::string>(outputs.size() / labels.size())};
  return scores_of(outputs, labels, {.targets = targets}).classes.value();
}

NumberMetrics number_scores(const Floats& outputs, const Floats& truth, const Scaling& scaling) {
  const Targets targets{TargetKind::Numbers, std::vector<std::string>(scaling.mean.size())};
  return scores_of(outputs, truth, {.targets = targets, .numbers = scaling}).numbers.value();
}

/// The areas of a fair model's answers, some of them certain, dealt out to `rank_count` ranks.
std::vector<std::optional<double>> areas_of_random_answers(int64_t classes, int rank_count, int64_t most_exact) {
  constexpr int64_t kSamples = 4000;
  const Preprocessing preprocessing{.targets = {TargetKind::Class, std::vector<std::string>(classes)}};
  std::vector<std::optional<double>> areas;
  on_ranks(rank_count, [&](Communicator& ranks) {
    RocCurves curves(classes, kSamples, most_exact);
    Floats outputs(classes);
    Answer answer;
    for (int64_t sample = ranks.rank(); sample < kSamples; sample += rank_count) {
      for (int64_t i = 0; i < classes; ++i)
        outputs[i] = static_cast<float>(RandomKey(sample).bits(i) % 100'000) / (sample % 50 == 0 ? 100.0F : 20'000.0F);
      outputs[sample % classes] += 1;
      answer.assign(outputs, preprocessing);
      curves.add(answer.probabilities, sample % classes);
    }
    curves.gather(ranks);
    if (ranks.is_root()) areas = curves.areas();
  });
  return areas;
}

TEST(RocCurves, HistogramsComeCloseToTheExactAreasOnAnyRanks) {
  for (const int64_t classes : {2, 7}) {
    const auto exact = areas_of_random_answers(classes, 1, kMostExactProbabilities);
    EXPECT_EQ(areas_of_random_answers(classes, 3, kMostExactProbabilities), exact);
    const auto binned = areas_of_random_answers(classes, 2, 0);
    ASSERT_EQ(std::ssize(binned), classes);
    for (int64_t i = 0; i < classes; ++i) EXPECT_NEAR(binned[i].value(), exact[i].value(), 2e-6);
  }
}

TEST(Metrics, TwoClassesWithTies) {
  // Class 1 leads by -1, 0 and 2 for the negatives, and by 0 and 3 for the positives. The first class wins a tie.
  const ClassMetrics metrics = class_scores({1, 0, 0, 0, 0, 2, 5, 5, 0, 3}, {0, 0, 0, 1, 1});
  EXPECT_EQ(metrics.confusion, (std::vector<std::vector<int64_t>>{{2, 1}, {1, 1}}));
  EXPECT_DOUBLE_EQ(metrics.accuracy, 3.0 / 5);
  EXPECT_DOUBLE_EQ(metrics.balanced_accuracy, (2.0 / 3 + 1.0 / 2) / 2);
  EXPECT_DOUBLE_EQ(metrics.macro_f1, (4.0 / 6 + 2.0 / 4) / 2);
  EXPECT_DOUBLE_EQ(metrics.auc.value(), (1.5 + 3) / 6);
  EXPECT_EQ(metrics.top5_accuracy, 1);
}

TEST(Metrics, AnAbsentClassCountsOnlyInF1AndOnlyIfPredicted) {
  // The answers are 0, 0, 2 and 1. Class 2 is never true, and class 3 is neither true nor predicted.
  const ClassMetrics metrics = class_scores({1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0}, {0, 0, 0, 1});
  EXPECT_EQ(metrics.confusion[0], (std::vector<int64_t>{2, 0, 1, 0}));
  EXPECT_DOUBLE_EQ(metrics.balanced_accuracy, (2.0 / 3 + 1) / 2);
  EXPECT_DOUBLE_EQ(metrics.macro_f1, (4.0 / 5 + 1 + 0) / 3);
  EXPECT_DOUBLE_EQ(metrics.auc.value(), (2.5 / 3 + 1) / 2);
}

TEST(Metrics, AucIsUndefinedWhenOneClassIsPresent) {
  EXPECT_FALSE(class_scores({1, 0, 0, 1}, {0, 0}).auc.has_value());
  EXPECT_FALSE(class_scores({1, 0, 0, 1}, {1, 1}).auc.has_value());
}

TEST(Metrics, Top5CountsTheFiveBestAndBreaksTiesForTheLaterClass) {
  const std::vector<float> falling{6, 5, 4, 3, 2, 1, 0};
  EXPECT_EQ(class_scores(falling, {4}).top5_accuracy, 1);
  EXPECT_EQ(class_scores(falling, {5}).top5_accuracy, 0);
  EXPECT_EQ(class_scores(std::vector<float>(7), {2}).top5_accuracy, 1);
  EXPECT_EQ(class_scores(std::vector<float>(7), {1}).top5_accuracy, 0);
}

TEST(Metrics, Top5TellsApartScoresWhoseProbabilitiesUnderflow) {
  const std::vector<float> confident{1000, 5, 4, 3, 2, 1, 0};
  EXPECT_EQ(class_scores(confident, {1}).top5_accuracy, 1);
  EXPECT_EQ(class_scores(confident, {6}).top5_accuracy, 0);
}

TEST(Metrics, AHugeConfusionMatrixIsLeftOut) {
  const ClassMetrics metrics = class_scores(std::vector<float>(kMaxConfusionClasses + 1), {0});
  EXPECT_TRUE(metrics.confusion.empty());
  EXPECT_EQ(metrics.accuracy, 1);
}

TEST(Metrics, NumbersAreScoredInTheirOwnUnits) {
  // The first target's errors are 1 and -3, and its variance is 4. The second's are 0 and 2, and it is constant.
  const NumberMetrics numbers = number_scores({0.5, 7, 0.5, 9}, {10, 7, 14, 7}, {{10, 0}, {2, 1}});
  EXPECT_DOUBLE_EQ(numbers.per_target[0].mse, 5);
  EXPECT_DOUBLE_EQ(numbers.mse, (5.0 + 2) / 2);
  EXPECT_DOUBLE_EQ(numbers.rmse, (std::sqrt(5) + std::sqrt(2)) / 2);
  EXPECT_DOUBLE_EQ(numbers.mae, (2.0 + 1) / 2);
  EXPECT_DOUBLE_EQ(numbers.r2.value(), 1 - 5.0 / 4);
}

TEST(Metrics, R2IsUndefinedForAConstantTarget) {
  EXPECT_FALSE(number_scores({1, 2, 3}, {0.1, 0.1, 0.1}, {{0}, {1}}).r2.has_value());
}

TEST(Metrics, OutputsThatAreNotFiniteAreRefused) {
  for (const float bad : {NAN, INFINITY}) EXPECT_TRUE(fails_with("not finite", [&] { class_scores({0, bad}, {0}); }));
}

}  // namespace
}  // namespace convoy
