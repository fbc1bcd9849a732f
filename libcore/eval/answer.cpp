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

}  // namespace

void Answer::assign(std::span<const float> network_outputs, const Preprocessing& preprocessing,
                    bool wants_probabilities) {
  outputs = network_outputs;
  if (preprocessing.targets.kind == TargetKind::Numbers) {
    const Scaling& scaling = preprocessing.numbers;
    numbers.resize(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i)
      numbers[i] =
          static_cast<float>(double{outputs[i]} * scaling.deviation[i] + scaling.mean[i]) + scaling.offset_of(i);
    if (!std::ranges::all_of(numbers, [](double value) { return std::isfinite(value); })) refuse_outputs();
    return;
  }
  const std::optional<size_t> best = first_largest(outputs);
  if (!best) refuse_outputs();
  best_class = *best;
  probabilities.resize(wants_probabilities ? outputs.size() : 0);
  if (!wants_probabilities) return;
  const double largest = outputs[best_class];
  double total = 0;
  for (const float output : outputs) total += std::exp(output - largest);
  for (size_t i = 0; i < outputs.size(); ++i)
    probabilities[i] = static_cast<float>(std::exp(outputs[i] - largest) / total);
}

}  // namespace convoy
