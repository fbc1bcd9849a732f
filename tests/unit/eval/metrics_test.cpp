#include "eval/metrics.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/random.h"
#include "eval/output_scans.h"
#include "eval/roc_curves.h"
#include "eval/scorer.h"
#include "support/errors.h"
#include "support/ranks.h"

namespace convoy {
namespace {

using Floats = std::vector<float>;

std::vector<Answer> answers_of(std::span<const float> outputs, const Preprocessing& preprocessing) {
  const int64_t width = preprocessing.targets.outputs();
  std::vector<Answer> answers(outputs.size() / width);
  for (size_t i = 0; i < answers.size(); ++i) answers[i].assign(outputs.subspan(i * width, width), preprocessing);
  return answers;
}

/// Collective. Each rank scores its part of the samples, and rank 0 gets the metrics.
Metrics scores_on(Communicator& ranks, int thread_count, const Floats& outputs, const Floats& targets,
                  const Preprocessing& preprocessing) {
  const int64_t width = preprocessing.targets.outputs();
  const int64_t values = preprocessing.targets.values();
  const int64_t samples = std::ssize(outputs) / width;
  const Range own = Range{0, samples}.part(ranks.rank(), ranks.size());
  ThreadPool threads(thread_count, /*spin=*/false);
  const std::unique_ptr<Scorer> scorer = make_scorer(preprocessing.targets, samples, /*wants_auc=*/true, threads);
  scorer->add(own.begin, answers_of(std::span(outputs).subspan(own.begin * width, own.size() * width), preprocessing),
              std::vector<double>(targets.begin() + own.begin * values, targets.begin() + own.end * values));
  scorer->gather(ranks);
  Metrics metrics;
  if (ranks.is_root()) scorer->finish(metrics);
  return metrics;
}

Metrics scores_of(const Floats& outputs, const Floats& targets, const Preprocessing& preprocessing) {
  return scores_on(*make_solo_communicator(), 1, outputs, targets, preprocessing);
}

Floats random_floats(int64_t count, uint64_t seed, uint64_t levels, float step) {
  Floats values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = step * static_cast<float>(RandomKey(seed).bits(i) % levels);
  return values;
}

void expect_same_scores_on_any_ranks(const Floats& outputs, const Floats& targets, const Preprocessing& preprocessing) {
  const Json alone = metrics_json(scores_of(outputs, targets, preprocessing), preprocessing.targets);
  for (const auto& [size, threads] : {std::pair{1, 3}, {2, 2}, {3, 1}, {11, 1}, {128, 1}}) {
    on_ranks(size, [&, thread_count = threads](Communicator& ranks) {
      const Metrics metrics = scores_on(ranks, thread_count, outputs, targets, preprocessing);
      EXPECT_TRUE(!ranks.is_root() || metrics_json(metrics, preprocessing.targets) == alone);
    });
  }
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
    ThreadPool threads(2, /*spin=*/false);
    Floats outputs(classes);
    for (int64_t sample = ranks.rank(); sample < kSamples; sample += rank_count) {
      for (int64_t i = 0; i < classes; ++i)
        outputs[i] = static_cast<float>(RandomKey(sample).bits(i) % 100'000) / (sample % 50 == 0 ? 100.0F : 20'000.0F);
      outputs[sample % classes] += 1;
      curves.add(answers_of(outputs, preprocessing), std::array{static_cast<double>(sample % classes)}, threads);
    }
    curves.gather(ranks);
    if (ranks.is_root()) areas = curves.areas(threads);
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

TEST(Metrics, ClassScoresHaveTheSameBitsOnAnyRanksAndThreads) {
  // The confusion matrix is counted for 7 classes, and listed for 50.
  for (const int64_t classes : {7, 50}) {
    expect_same_scores_on_any_ranks(random_floats(301 * classes, 1, 40, 0.1F), random_floats(301, 2, classes, 1),
                                    {.targets = {TargetKind::Class, std::vector<std::string>(classes)}});
  }
}

TEST(Metrics, NumberScoresHaveTheSameBitsOnAnyRanks) {
  for (const int64_t samples : {5, 1001}) {  // with 5, most ranks have none
    expect_same_scores_on_any_ranks(random_floats(2 * samples, 1, 1 << 20, 0.37F),
                                    random_floats(2 * samples, 2, 1 << 20, 0.011F),
                                    {.targets = {TargetKind::Numbers, {"y", "z"}}, .numbers = {{10, 0}, {2, 1}}});
  }
}

TEST(OutputScans, AgreeWithPlainLoopsAtEveryLength) {
  for (size_t length = 1; length < 70; ++length) {
    Floats outputs = random_floats(static_cast<int64_t>(length), length, 12, -1);  // with many ties
    EXPECT_EQ(first_largest(outputs), static_cast<size_t>(std::ranges::max_element(outputs) - outputs.begin()));
    for (size_t label = 0; label < length; ++label) {
      int64_t above = 0;
      for (size_t i = 0; i < length; ++i) above += std::pair(outputs[i], i) > std::pair(outputs[label], label) ? 1 : 0;
      EXPECT_EQ(classes_ranked_above(outputs, label), above);

      Floats changed = outputs;
      changed[label] = 3e38F;
      EXPECT_EQ(first_largest(changed), label);
      for (const float bad : {NAN, INFINITY, -INFINITY}) {
        changed[label] = bad;
        EXPECT_FALSE(first_largest(changed).has_value());
      }
    }
  }
}

TEST(Metrics, TwoClassesWithTies) {
  // Class 1 leads by -1, 0 and 2 for the negatives, and by 0 and 3 for the positives. The first class wins a tie.
  const ClassMetrics metrics = class_scores({1, 0, 0, 0, 0, 2, 5, 5, 0, 3}, {0, 0, 0, 1, 1});
  EXPECT_EQ(metrics.confusion.rows(), (std::vector<std::vector<int64_t>>{{2, 1}, {1, 1}}));
  EXPECT_DOUBLE_EQ(metrics.accuracy, 3.0 / 5);
  EXPECT_DOUBLE_EQ(metrics.balanced_accuracy, (2.0 / 3 + 1.0 / 2) / 2);
  EXPECT_DOUBLE_EQ(metrics.macro_f1, (4.0 / 6 + 2.0 / 4) / 2);
  EXPECT_DOUBLE_EQ(metrics.auc.value(), (1.5 + 3) / 6);
  EXPECT_EQ(metrics.top5_accuracy, 1);
}

TEST(Metrics, AnAbsentClassCountsOnlyInF1AndOnlyIfPredicted) {
  // The answers are 0, 0, 2 and 1. Class 2 is never true, and class 3 is neither true nor predicted.
  const ClassMetrics metrics = class_scores({1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0}, {0, 0, 0, 1});
  EXPECT_EQ(metrics.confusion.rows()[0], (std::vector<int64_t>{2, 0, 1, 0}));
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
  EXPECT_TRUE(metrics.confusion.rows().empty());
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
