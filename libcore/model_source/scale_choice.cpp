#include "model_source/scale_choice.h"

#include <algorithm>

#include "data/encoding/scale_check.h"

namespace convoy {
namespace {

/// The range of pixel values that the scaling options imply, or an empty list if they imply none.
std::vector<ValueRange> stated_range(const Preprocessing& fitted, const ScalingOptions& options,
                                     const Ingredients& found, const Schema& schema) {
  if (!fitted.input.is_image()) return {};
  // Only pretrained weights expect a range under --normalize unit. Random weights learn whatever scale they get.
  if (fitted.normalize == Normalize::Unit && (found.weights || found.onnx)) return {{0, 255, 128}};
  if (fitted.normalize != Normalize::Imagenet && fitted.normalize != Normalize::Custom) return {};
  const ValueRange implied = implied_range(fitted.inputs);
  const double white = stated_unit(options.normalize, schema);
  return {implied.typical <= white ? ValueRange{0, white, implied.typical} : implied};
}

/// Widens `ranges` to include `earlier`, since the weights were trained on the earlier data too.
void widen_ranges(std::vector<ValueRange>& ranges, const std::vector<ValueRange>& earlier, double factor) {
  for (size_t i = 0; i < ranges.size() && ranges.size() == earlier.size(); ++i) {
    ranges[i].min = std::min(ranges[i].min, earlier[i].min / factor);
    ranges[i].max = std::max(ranges[i].max, earlier[i].max / factor);
    if (ranges[i].typical == 0) ranges[i].typical = earlier[i].typical / factor;
  }
}

}  // namespace

void settle_scale(Preprocessing& fitted, const ScalingOptions& options, const Ingredients& found, const Dataset& data) {
  const Preprocessing* earlier = found.earlier ? &found.earlier->preprocessing : nullptr;
  const bool is_inherited = earlier != nullptr && !options.has_numbers() && fitted.normalize == earlier->normalize &&
                            fitted.inputs == earlier->inputs && fitted.input.is_image() == earlier->input.is_image();
  TrainingRanges expected =
      is_inherited ? earlier->ranges : TrainingRanges{stated_range(fitted, options, found, data.schema())};
  if (is_inherited && (fitted.targets != earlier->targets || fitted.numbers != earlier->numbers))
    expected.targets.clear();
  expected.any_scale = options.any_scale;

  double factor = 1;
  if (is_inherited || !expected.inputs.empty()) {
    Preprocessing reference = is_inherited && fitted.input.is_image() ? *earlier : fitted;
    reference.targets = fitted.targets;
    reference.ranges = expected;
    const ScaleComparison comparison = compare_scales(reference, data);
    const std::string expectation = is_inherited ? "the first model was trained on"
                                    : options.has_numbers()
                                        ? "--mean and --std are for"
                                        : "--normalize " + kNormalizeNames.name(fitted.normalize) + " is for";
    require_same_scale(comparison, reference, data, expectation);
    factor = comparison.factor;
    fitted.inputs = convert_scaling(std::move(fitted.inputs), factor);
  }
  fitted.ranges = measure_ranges(fitted, data, /*with_typical=*/true);
  if (!is_inherited) return;
  widen_ranges(fitted.ranges.inputs, expected.inputs, factor);
  widen_ranges(fitted.ranges.targets, expected.targets, 1);
}

}  // namespace convoy
