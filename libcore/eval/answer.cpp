#include "eval/answer.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace convoy {
namespace {

template <typename Values>
void require_finite(const Values& values) {
  if (std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return;
  throw Error("the model's outputs are not finite",
              "its weights have diverged, or this data is far outside the range that it was trained on");
}

}  // namespace

void Answer::assign(std::span<const float> network_outputs, const Preprocessing& preprocessing) {
  outputs = network_outputs;
  if (preprocessing.targets.kind == TargetKind::Numbers) {
    const Scaling& scaling = preprocessing.numbers;
    numbers.resize(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i)
      numbers[i] =
          static_cast<float>(double{outputs[i]} * scaling.deviation[i] + scaling.mean[i]) + scaling.offset_of(i);
    require_finite(numbers);
    return;
  }
  require_finite(outputs);
  probabilities.resize(outputs.size());
  best_class = std::ranges::max_element(outputs) - outputs.begin();
  const double largest = outputs[best_class];
  double total = 0;
  for (const float output : outputs) total += std::exp(output - largest);
  for (size_t i = 0; i < outputs.size(); ++i)
    probabilities[i] = static_cast<float>(std::exp(outputs[i] - largest) / total);
}

}  // namespace convoy
