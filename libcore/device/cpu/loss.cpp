#include <algorithm>
#include <cmath>
#include <span>

#include "device/cpu/in_floats.h"
#include "device/cpu/kernels.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"
#include "device/loss_terms.h"

namespace convoy::cpu {
namespace {

/// As row_odds(), which is slower on rows that hardly fill a vector.
Odds odds_of(std::span<const float> scores, float* odds) {
  if (std::ssize(scores) >= 2 * kWidestVector) return row_odds(scores.data(), std::ssize(scores), odds);
  Odds sums{*std::ranges::max_element(scores), 0};
  for (size_t i = 0; i < scores.size(); ++i) {
    const float term = std::exp(scores[i] - sums.largest);
    sums.total += term;
    if (odds != nullptr) odds[i] = term;
  }
  return sums;
}

// Each loss function returns one pixel's loss and, unless `gradient` is null, writes its gradient times `scale`.

float cross_entropy(std::span<const float> scores, size_t label, float scale, float* gradient) {
  const float score = scores[label];  // The gradient may overwrite the scores.
  const auto [largest, total] = odds_of(scores, gradient);
  if (gradient != nullptr) {
    const auto share = static_cast<float>(scale / total);
    for (size_t i = 0; i < scores.size(); ++i) gradient[i] *= share;
    gradient[label] -= scale;
  }
  return static_cast<float>(std::log(total)) + (largest - score);
}

/// Cross-entropy with label smoothing. Each class's target is its class weight times `smoothing / classes`, and the
/// label's gets its weight times `1 - smoothing` more. Unlike cross_entropy(), this applies the class weights itself.
float smoothed_cross_entropy(const Loss& op, std::span<const float> scores, size_t label, float scale,
                             float* gradient) {
  const double spread = op.smoothing / static_cast<double>(scores.size());
  const auto target = [&](size_t i) { return op.class_weight(i) * (i == label ? spread + 1 - op.smoothing : spread); };
  const auto [largest, total] = odds_of(scores, gradient);
  double mass = 0;
  double shortfall = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    mass += target(i);
    shortfall += target(i) * (largest - scores[i]);
  }
  const double share = mass / total;
  for (size_t i = 0; i < scores.size() && gradient != nullptr; ++i)
    gradient[i] = static_cast<float>(scale * (share * gradient[i] - target(i)));
  return static_cast<float>(mass * std::log(total) + shortfall);
}

float one_vs_rest(std::span<const float> scores, size_t label, float scale, float* gradient) {
  const auto count = static_cast<float>(scores.size());
  double total = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    const Penalty penalty = penalty_of(LossKind::Bce, scores[i], i == label ? 1 : 0);
    total += penalty.cost;
    if (gradient != nullptr) gradient[i] = penalty.slope * (scale / count);
  }
  return static_cast<float>(total / count);
}

float pixel_loss(const Loss& op, std::span<const float> scores, size_t label, float scale, float* gradient) {
  if (op.is_one_vs_rest) return one_vs_rest(scores, label, scale, gradient);
  if (op.smoothing > 0) return smoothed_cross_entropy(op, scores, label, scale, gradient);
  return op.class_weight(label) * cross_entropy(scores, label, op.class_weight(label) * scale, gradient);
}

/// One sample's outputs and targets, and the room for its gradient, which is null in the forward pass.
struct ScoredSample {
  std::span<const float> outputs;
  const float* targets;
  float* gradient;
  size_t width;  ///< the outputs of a pixel

  size_t pixels() const { return outputs.size() / width; }
  std::span<const float> scores(size_t pixel) const { return outputs.subspan(pixel * width, width); }
};

SampleLoss mean_penalty(LossKind kind, const ScoredSample& sample, float scale) {
  const auto count = static_cast<float>(sample.outputs.size());
  double total = 0;
  double counted = 0;
  for (size_t i = 0; i < sample.outputs.size(); ++i) {
    const bool counts = !std::isnan(sample.targets[i]);
    const Penalty penalty = counts ? penalty_of(kind, sample.outputs[i], sample.targets[i]) : Penalty{};
    total += penalty.cost;
    counted += counts ? 1 : 0;
    if (sample.gradient != nullptr) sample.gradient[i] = penalty.slope * (scale / count);
  }
  return {static_cast<float>(total / count), static_cast<float>(counted / count)};
}

/// Returns the Dice loss, and adds its gradient times `scale`.
double add_dice(const ScoredSample& sample, double scale) {
  std::vector<float> probabilities(sample.width);
  const auto for_each_pixel = [&](const auto& visit) {
    for (size_t pixel = 0; pixel < sample.pixels(); ++pixel) {
      if (sample.targets[pixel] < 0) continue;
      const auto share = static_cast<float>(1 / odds_of(sample.scores(pixel), probabilities.data()).total);
      for (float& probability : probabilities) probability *= share;
      visit(pixel, static_cast<size_t>(sample.targets[pixel]));
    }
  };
  std::vector<DiceSums> sums(sample.width);
  for_each_pixel([&](size_t /*pixel*/, size_t label) {
    for (size_t c = 0; c < sample.width; ++c) sums[c].sizes += probabilities[c];
    sums[label].overlap += probabilities[label];
    sums[label].sizes += 1;
  });
  const auto classes = static_cast<double>(sample.width);
  double loss = 1;
  std::vector<std::array<float, 2>> slopes;  // by whether the class is the pixel's
  for (const DiceSums& of_class : sums) {
    loss -= of_class.score() / classes;
    slopes.push_back({static_cast<float>(-scale / classes * of_class.slope(false)),
                      static_cast<float>(-scale / classes * of_class.slope(true))});
  }
  if (sample.gradient == nullptr) return loss;
  for_each_pixel([&](size_t pixel, size_t label) {
    float mean = 0;
    for (size_t c = 0; c < sample.width; ++c) mean += probabilities[c] * slopes[c][c == label ? 1 : 0];
    for (size_t c = 0; c < sample.width; ++c)
      sample.gradient[pixel * sample.width + c] += probabilities[c] * (slopes[c][c == label ? 1 : 0] - mean);
  });
  return loss;
}

SampleLoss class_loss(const Loss& op, const ScoredSample& sample, float scale) {
  const auto pixels = static_cast<float>(sample.pixels());
  double total = 0;
  double weight = 0;
  for (size_t pixel = 0; pixel < sample.pixels(); ++pixel) {
    float* gradient = sample.gradient == nullptr ? nullptr : sample.gradient + pixel * sample.width;
    const float label = sample.targets[pixel];
    if (label >= 0) weight += op.class_weight(static_cast<size_t>(label));
    if (label >= 0 && op.kind != LossKind::Dice) {
      total += pixel_loss(op, sample.scores(pixel), static_cast<size_t>(label), scale / pixels, gradient);
    } else if (gradient != nullptr) {
      std::fill_n(gradient, sample.width, 0.0F);
    }
  }
  if (op.has_dice()) total += weight * add_dice(sample, scale * weight / pixels);
  return {static_cast<float>(total / pixels), static_cast<float>(weight / pixels)};
}

/// Takes one token's scores at a time, so that it needs no copy of a sample's, and can overwrite them.
class VocabularyLoss final : public Kernel {
 public:
  VocabularyLoss(Loss op, const KernelSpec& spec)
      : op_(std::move(op)),
        is_backward_(spec.pass == Pass::BackwardData),
        width_(spec.input[0]),
        length_(spec.input[1]),
        threads_(thread_count()) {}

  int64_t scratch_bytes() const override { return 4 * (length_ + threads_ * width_); }

  void run(const KernelArgs& args) override {
    auto* losses = reinterpret_cast<float*>(args.scratch);
    const auto tokens = static_cast<float>(length_);
    for (int64_t sample = 0; sample < args.samples; ++sample) {
      const float* labels = args[Role::Target] + sample * op_.target_values({width_, length_});
      const float weight = op_.is_weighted ? labels[length_] : 1;
      const Range rows = args.tokens_of(sample, length_);
      parallel_for({0, rows.size()}, width_, [&](Range own) {
        for (int64_t token = own.begin; token < own.end; ++token) {
          losses[token] = token_loss(args, (rows.begin + token) * width_, labels[token],
                                     weight * args.loss_scale / tokens, losses + length_ + thread_index() * width_);
        }
      });
      double total = 0;
      double counted = 0;
      for (int64_t token = 0; token < rows.size(); ++token) {
        total += losses[token];
        counted += labels[token] < 0 ? 0 : op_.class_weight(static_cast<size_t>(labels[token]));
      }
      if (auto* results = reinterpret_cast<SampleLoss*>(args[Role::Output]))
        results[sample] = {weight * static_cast<float>(total / tokens), weight * static_cast<float>(counted / tokens)};
    }
  }

 private:
  float token_loss(const KernelArgs& args, int64_t at, float label, float scale, float* spare) const {
    const ConstValues scores = operand(args, Role::Input) + at;
    const Values gradient = operand(args, Role::InputGradient) + at;
    if (label < 0) {
      if (is_backward_) clear(gradient, width_);
      return 0;
    }
    if (scores.is_bf16()) convert(scores, width_, spare);
    float* floats = gradient.is_bf16() ? spare : gradient.as<float>();
    const float loss = pixel_loss(op_, std::span(scores.is_bf16() ? spare : scores.as<float>(), width_),
                                  static_cast<size_t>(label), scale, is_backward_ ? floats : nullptr);
    if (is_backward_ && gradient.is_bf16()) convert(spare, width_, gradient);
    return loss;
  }

  Loss op_;
  bool is_backward_;
  int64_t width_;
  int64_t length_;
  int64_t threads_;
};

std::unique_ptr<Kernel> float_loss_kernel(const KernelSpec& spec) {
  const Loss& op = std::get<Loss>(spec.op);
  return kernel_from([op, backward = spec.pass == Pass::BackwardData, width = static_cast<size_t>(spec.input[0]),
                      values = element_count(spec.input),
                      target_values = op.target_values(spec.input)](const KernelArgs& args) {
    for (int64_t i = 0; i < args.samples; ++i) {
      const ScoredSample sample{std::span(args[Role::Input] + i * values, values),
                                args[Role::Target] + i * target_values,
                                backward ? args[Role::InputGradient] + i * values : nullptr, width};
      const float weight = op.is_weighted ? sample.targets[target_values - 1] : 1;
      const float scale = weight * args.loss_scale;
      const SampleLoss loss =
          op.is_for_classes() ? class_loss(op, sample, scale) : mean_penalty(op.kind, sample, scale);
      if (!backward) reinterpret_cast<SampleLoss*>(args[Role::Output])[i] = {weight * loss.sum, weight * loss.weight};
    }
  });
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Loss& op, const KernelSpec& spec) {
  if (op.is_over_vocabulary(spec.input)) return std::make_unique<VocabularyLoss>(op, spec);
  return in_floats(spec, &float_loss_kernel);
}

}  // namespace convoy::cpu
