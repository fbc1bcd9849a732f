#include "run/answer.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace convoy {
namespace {

void require_finite(std::span<const float> values) {
  if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return;
  throw Error("the model's outputs are not finite",
              "its weights have diverged, or this data is far outside the range that it was trained on");
}

}  // namespace

void Answer::assign(std::span<const float> network_outputs, const Preprocessing& preprocessing) {
  outputs = network_outputs;
  values.resize(outputs.size());
  if (preprocessing.targets.kind == TargetKind::Numbers) {
    const Scaling& scaling = preprocessing.numbers;
    for (size_t i = 0; i < outputs.size(); ++i)
      values[i] = static_cast<float>(double{outputs[i]} * scaling.deviation[i] + scaling.mean[i]);
    require_finite(values);
    return;
  }
  require_finite(outputs);
  best_class = std::ranges::max_element(outputs) - outputs.begin();
  const double largest = outputs[best_class];
  double total = 0;
  for (const float output : outputs) total += std::exp(output - largest);
  for (size_t i = 0; i < outputs.size(); ++i) values[i] = static_cast<float>(std::exp(outputs[i] - largest) / total);
}

}  // namespace convoy
