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
using Weights = std::vector<double>;

std::vector<Answer> answers_of(std::span<const float> outputs, const Preprocessing& preprocessing) {
  const int64_t width = element_count(preprocessing.output_shape());
  std::vector<Answer> answers(outputs.size() / width);
  for (size_t i = 0; i < answers.size(); ++i) answers[i].assign(outputs.subspan(i * width, width), preprocessing);
  return answers;
}

/// Collective. Each rank scores its part of the samples, and rank 0 gets the metrics.
Metrics scores_on(Communicator& ranks, int thread_count, const Floats& outputs, const Floats& targets,
                  const Preprocessing& preprocessing, const Weights& weights) {
  const int64_t width = element_count(preprocessing.output_shape());
  const int64_t samples = std::ssize(outputs) / width;
  const int64_t values = std::ssize(targets) / samples;
  const Range own = Range{0, samples}.part(ranks.rank(), ranks.size());
  ThreadPool threads(thread_count, /*spin=*/false);
  const std::unique_ptr<Scorer> scorer =
      make_scorer({preprocessing, samples, {weights.empty() ? 0 : std::ranges::max(weights)}}, threads);
  Batch batch{.positions = own};
  for (int64_t sample = own.begin; sample < own.end; ++sample) {
    const auto row = std::span(targets).subspan(sample * values, values);
    batch.targets.insert(batch.targets.end(), row.begin(), row.end());
    if (!preprocessing.targets.per_pixel) batch.plain_targets.insert(batch.plain_targets.end(), row.begin(), row.end());
    if (weights.empty()) continue;
    batch.weights.push_back(weights[sample]);
    batch.targets.push_back(1);
  }
  if (!own.empty())
    scorer->add(batch, answers_of(std::span(outputs).subspan(own.begin * width, own.size() * width), preprocessing));
  scorer->gather(ranks);
  Metrics metrics{.is_weighted = !weights.empty()};
  if (ranks.is_root()) scorer->finish(metrics);
  return metrics;
}

Metrics scores_of(const Floats& outputs, const Floats& targets, const Preprocessing& preprocessing,
                  const Weights& weights = {}) {
  return scores_on(*make_solo_communicator(), 1, outputs, targets, preprocessing, weights);
}

Floats random_floats(int64_t count, uint64_t seed, uint64_t levels, float step) {
  Floats values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = step * static_cast<float>(RandomKey(seed).bits(i) % levels);
  return values;
}

/// From 1e-12 to 1e9, with some zeros.
Weights random_weights(int64_t count) {
  Weights weights(count);
  for (int64_t i = 0; i < count; ++i)
    weights[i] = i % 9 == 1 ? 0 : std::pow(10.0, static_cast<double>(RandomKey(7).bits(i) % 2100) / 100 - 12);
  return weights;
}

void expect_same_scores_on_any_ranks(const Floats& outputs, const Floats& targets, const Preprocessing& preprocessing) {
  const int64_t samples = std::ssize(outputs) / element_count(preprocessing.output_shape());
  for (const Weights& weights : {Weights(), random_weights(samples)}) {
    const Json alone = metrics_json(scores_of(outputs, targets, preprocessing, weights), preprocessing.targets);
    for (const auto& [size, threads] : {std::pair{1, 3}, {2, 2}, {3, 1}, {11, 1}, {128, 1}}) {
      on_ranks(size, [&, thread_count = threads](Communicator& ranks) {
        const Metrics metrics = scores_on(ranks, thread_count, outputs, targets, preprocessing, weights);
        EXPECT_TRUE(!ranks.is_root() || metrics_json(metrics, preprocessing.targets) == alone);
      });
    }
  }
}

/// A model of signals of this length, with targets for each pixel.
Preprocessing per_pixel(TargetKind kind, size_t outputs, int64_t length) {
  return {.inputs = {{.form = {.shape = {1, length}}}},
          .targets = {kind, std::vector<std::string>(outputs), true},
          .numbers = {Floats(outputs, 10), Floats(outputs, 2)}};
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
std::vector<CurveAreas> areas_of_random_answers(int64_t classes, bool is_weighted, int rank_count, int64_t most_exact) {
  constexpr int64_t kSamples = 4000;
  const Preprocessing preprocessing{.targets = {TargetKind::Class, std::vector<std::string>(classes)}};
  std::vector<CurveAreas> areas;
  on_ranks(rank_count, [&](Communicator& ranks) {
    RocCurves curves(preprocessing.targets, kSamples, {is_weighted ? 0.7 : 0}, most_exact);
    ThreadPool threads(2, /*spin=*/false);
    Floats outputs(classes);
    const Range own = Range{0, kSamples}.part(ranks.rank(), rank_count);
    for (int64_t sample = own.begin; sample < own.end; ++sample) {
      for (int64_t i = 0; i < classes; ++i)
        outputs[i] = static_cast<float>(RandomKey(sample).bits(i) % 100'000) / (sample % 50 == 0 ? 100.0F : 20'000.0F);
      outputs[sample % classes] += 1;
      curves.add(answers_of(outputs, preprocessing), std::array{static_cast<double>(sample % classes)},
                 Weights(is_weighted ? 1 : 0, static_cast<double>(sample % 11) / 15), threads);
    }
    curves.gather(ranks);
    if (ranks.is_root()) areas = curves.areas(threads);
  });
  return areas;
}

TEST(RocCurves, HistogramsComeCloseToTheExactAreasOnAnyRanks) {
  for (const auto& [classes, is_weighted] : {std::pair{2, false}, {7, false}, {3, true}}) {
    const auto exact = areas_of_random_answers(classes, is_weighted, 1, kMostExactProbabilities);
    EXPECT_EQ(areas_of_random_answers(classes, is_weighted, 3, kMostExactProbabilities), exact);
    const auto binned = areas_of_random_answers(classes, is_weighted, 2, 0);
    ASSERT_EQ(std::ssize(binned), classes);
    for (int64_t i = 0; i < classes; ++i) {
      EXPECT_NEAR(binned[i].auc.value(), exact[i].auc.value(), 2e-6);
      EXPECT_NEAR(binned[i].average_precision.value(), exact[i].average_precision.value(), 1e-4);
    }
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

TEST(Metrics, ScoresOfLabelsAndPixelsHaveTheSameBitsOnAnyRanks) {
  Floats logits = random_floats(1200, 1, 40, 0.1F);
  for (float& logit : logits) logit -= 2;
  expect_same_scores_on_any_ranks(logits, random_floats(1200, 2, 2, 1),
                                  {.targets = {TargetKind::Labels, {"a", "b", "c"}}});
  expect_same_scores_on_any_ranks(random_floats(9000, 1, 9, 1), random_floats(3000, 2, 3, 1),
                                  per_pixel(TargetKind::Class, 3, 100));
  expect_same_scores_on_any_ranks(random_floats(9000, 1, 999, 0.3F), random_floats(9000, 2, 999, 0.1F),
                                  per_pixel(TargetKind::Numbers, 3, 100));
}

TEST(Metrics, TinyWeightsAreNotLostBesideHugeOnes) {
  for (const double unit : {1.0, 1e-280, 1e280}) {
    const Weights weights{1e9 * unit, 1e-12 * unit, 3e-12 * unit, 0};
    const ClassMetrics metrics =
        scores_of({1, 0, 2, 0, 0, 1, 0, 1}, {0, 1, 1, 0}, {.targets = {TargetKind::Class, {"a", "b"}}}, weights)
            .classes.value();
    EXPECT_EQ(metrics.confusion.weighted_rows(), (std::vector<Weights>{{weights[0], 0}, {weights[1], weights[2]}}));
    EXPECT_DOUBLE_EQ(metrics.balanced_accuracy, (1 + 0.75) / 2);
    EXPECT_DOUBLE_EQ(metrics.auc.value(), 0.75);
  }
}

TEST(Metrics, IgnoredPixelsAndAbsentClassesAreLeftOut) {
  // The answers are 0, 0, 1, 1 and 2. The only pixel of class 2 is ignored.
  const MaskMetrics masks =
      scores_of({1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 1}, {0, 1, 1, 1, -1}, per_pixel(TargetKind::Class, 3, 5))
          .masks.value();
  EXPECT_DOUBLE_EQ(masks.accuracy, 3.0 / 4);
  EXPECT_DOUBLE_EQ(masks.miou, (1.0 / 2 + 2.0 / 3) / 2);
  EXPECT_DOUBLE_EQ(masks.dice, (2.0 / 3 + 4.0 / 5) / 2);

  // The first target's errors are 2 and -6 in its own units. The second target is all NaN.
  const NumberMetrics numbers =
      scores_of({1, 0, 0, 0, 9, 0}, {0, NAN, 3, NAN, NAN, NAN}, per_pixel(TargetKind::Numbers, 2, 3)).numbers.value();
  EXPECT_DOUBLE_EQ(numbers.mse.value(), 20);
  EXPECT_DOUBLE_EQ(numbers.r2.value(), 1 - 20.0 / 9);
  EXPECT_FALSE(numbers.per_target[1].mse.has_value());
}

TEST(Metrics, OneVsRestProbabilitiesSurviveSigmoidsThatUnderflow) {
  const Floats logits{-2000, -2001};
  Answer answer;
  answer.assign(logits, {.targets = {TargetKind::Class, {"a", "b"}}}, true, /*is_one_vs_rest=*/true);
  EXPECT_NEAR(answer.probabilities[0], 1 / (1 + std::exp(-1)), 1e-7);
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
  EXPECT_DOUBLE_EQ(numbers.per_target[0].mse.value(), 5);
  EXPECT_DOUBLE_EQ(numbers.mse.value(), (5.0 + 2) / 2);
  EXPECT_DOUBLE_EQ(numbers.rmse.value(), (std::sqrt(5) + std::sqrt(2)) / 2);
  EXPECT_DOUBLE_EQ(numbers.mae.value(), (2.0 + 1) / 2);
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
