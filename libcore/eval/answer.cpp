#include "eval/answer.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "eval/output_scans.h"

namespace convoy {
namespace {

[[noreturn]] void refuse_outputs() {
  throw Error("the model's outputs are not finite",
              "its weights have diverged, or this data is far outside the range that it was trained on");
}

double log_sigmoid(double logit) { return std::min(logit, 0.0) - std::log1p(std::exp(-std::abs(logit))); }

/// `best` is the index of the largest logit.
void write_probabilities(std::span<const float> logits, size_t best, bool is_one_vs_rest, float* probabilities) {
  const auto log_share = [&](double logit) { return is_one_vs_rest ? log_sigmoid(logit) : logit; };
  const double largest = log_share(logits[best]);
  double total = 0;
  for (const float logit : logits) total += std::exp(log_share(logit) - largest);
  for (size_t i = 0; i < logits.size(); ++i)
    probabilities[i] = static_cast<float>(std::exp(log_share(logits[i]) - largest) / total);
}

}  // namespace

void Answer::assign_loss(const SampleLoss& sample_loss) {
  if (!std::isfinite(sample_loss.sum)) refuse_outputs();
  loss = sample_loss.weight > 0 ? std::optional(double{sample_loss.sum} / sample_loss.weight) : std::nullopt;
}

void Answer::assign(std::span<const float> network_outputs, const Preprocessing& preprocessing,
                    bool wants_probabilities, bool is_one_vs_rest) {
  outputs = network_outputs;
  const Targets& targets = preprocessing.targets;
  const size_t width = targets.outputs();
  if (targets.kind == TargetKind::Numbers) {
    numbers.resize(outputs.size());
    for (size_t first = 0; first < outputs.size(); first += width) {
      for (size_t i = 0; i < width; ++i)
        numbers[first + i] = unscaled_number(outputs[first + i], preprocessing.numbers, i);
    }
    if (!std::ranges::all_of(numbers, [](double value) { return std::isfinite(value); })) refuse_outputs();
    return;
  }
  const std::optional<size_t> best = first_largest(outputs);
  if (!best) refuse_outputs();
  probabilities.resize(wants_probabilities || targets.kind == TargetKind::Labels ? outputs.size() : 0);
  if (targets.kind == TargetKind::Labels) {
    std::ranges::transform(outputs, probabilities.begin(),
                           [](double logit) { return static_cast<float>(1 / (1 + std::exp(-logit))); });
  } else if (targets.per_pixel) {
    mask.resize(outputs.size() / width);
    for (size_t pixel = 0; pixel < mask.size(); ++pixel) {
      const std::span<const float> logits = outputs.subspan(pixel * width, width);
      mask[pixel] = static_cast<int32_t>(std::ranges::max_element(logits) - logits.begin());
      if (wants_probabilities) write_probabilities(logits, mask[pixel], is_one_vs_rest, &probabilities[pixel * width]);
    }
  } else {
    best_class = *best;
    if (wants_probabilities) write_probabilities(outputs, best_class, is_one_vs_rest, probabilities.data());
  }
}

}  // namespace convoy
