#include "model_source/preprocessing_choice.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "data/encoding/scale_check.h"

namespace convoy {
namespace {

/// The channels that the stored weights of the first convolution take, or 0.
int64_t channels_of_first_convolution(const Ingredients& found) {
  const auto first = std::ranges::find_if(found.graph.layers,
                                          [](const Layer& layer) { return std::holds_alternative<Conv>(layer.op); });
  if (!found.weights || first == found.graph.layers.end()) return 0;
  const TensorInfo* weight = found.weights->find(first->tensor_name(Role::Weight));
  const int64_t groups = std::get<Conv>(first->op).groups;
  return weight != nullptr && weight->shape.size() == 4 ? element_count({weight->shape[1], groups}) : 0;
}

ImageNeeds image_needs(const ModelRecipe& recipe, const Ingredients& found) {
  ImageNeeds needs;
  Shape shape = found.onnx ? found.onnx->sample_shape() : found.graph.input_shape;
  // Keras takes a grey image as [height, width].
  if (found.onnx && shape.size() == 2) shape.insert(shape.begin(), 1);
  if (found.earlier && found.earlier->preprocessing.input.is_image()) {
    const Preprocessing& earlier = found.earlier->preprocessing;
    if (shape.empty()) shape = earlier.input.shape;
    needs.crop_fraction = earlier.crop_fraction;
    needs.resizes = earlier.input.kind == InputKind::Image || earlier.resizes_arrays;
  }
  // An ONNX model may leave any of its sizes open, as 0.
  if (shape.size() == 3 && shape[1] > 0 && shape[2] > 0) needs.size = {shape[1], shape[2]};
  needs.channels = shape.size() == 3 ? shape[0] : channels_of_first_convolution(found);
  if (needs.channels == 0 && recipe.scaling.is_for_colour()) needs.channels = 3;
  return needs;
}

/// Whether the model's targets cover the data's. The data may have only some of the model's classes.
bool covers(const Targets& model, const Targets& data) {
  const std::vector<int32_t> matches = match_distinct_names(data.names, model.names);
  return model.kind == data.kind && std::ranges::count(matches, -1) == 0 &&
         (model.kind == TargetKind::Class || model.outputs() == data.outputs());
}

void inherit_inputs(Preprocessing& fitted, const Ingredients& found, bool is_partial, const Dataset& data) {
  const Preprocessing& earlier = found.earlier->preprocessing;
  if (earlier.input.kind == InputKind::Table || earlier.input.kind == InputKind::Sparse) {
    // The weights belong to the earlier columns, to which the encoder matches the data's.
    fitted.input = earlier.input;
    fitted.fill = earlier.fill;
    fitted.has_indicator = earlier.has_indicator;
    fitted.cycles = earlier.cycles;
  } else if (earlier.inputs.mean.size() != fitted.inputs.mean.size()) {
    if (is_partial) return;
    throw Error(fmt::format("{} takes samples of shape {}, but {} has {}", found.weights->name(),
                            shape_text(earlier.input.shape), data.name(), shape_text(fitted.input.shape)),
                "use data of that shape, or other weights");
  }
  fitted.inputs = earlier.inputs;
}

void inherit_preprocessing(Preprocessing& fitted, const Ingredients& found, bool is_partial, const Dataset& data) {
  const Preprocessing& earlier = found.earlier->preprocessing;
  const bool keeps_scaling = fitted.normalize == earlier.normalize;
  if (keeps_scaling) inherit_inputs(fitted, found, is_partial, data);
  if (covers(earlier.targets, fitted.targets) && (earlier.targets.kind == TargetKind::Class || keeps_scaling)) {
    fitted.targets = earlier.targets;
    fitted.numbers = earlier.numbers;
  }
}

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

Preprocessing choose_preprocessing(const ModelRecipe& recipe, const Ingredients& found, const Dataset& data) {
  const ScalingOptions& scaling = recipe.scaling;
  if ((found.weights || found.onnx) && !found.earlier && !scaling.any()) {
    throw usage_error(
        fmt::format("{} does not say how its inputs were scaled, because convoy did not write it",
                    found.weights ? found.weights->name() : found.onnx->name()),
        fmt::format("add --normalize with one of: {}; or --mean and --std", list_text(kNormalizeChoices.all())));
  }
  const Normalize inherited = found.earlier ? found.earlier->preprocessing.normalize : Normalize::Auto;
  Preprocessing fitted =
      fit_preprocessing(data, scaling.normalize.value_or(scaling.has_numbers() ? Normalize::Custom : inherited));
  if (scaling.has_numbers()) fitted.normalize = Normalize::Custom;
  choose_image_input(fitted, recipe.images, image_needs(recipe, found), data);
  if (found.earlier) inherit_preprocessing(fitted, found, recipe.is_partial, data);
  // ImageNet's numbers are worked out anew even if inherited, since this data may be of another type.
  if (scaling.has_numbers() || fitted.normalize == Normalize::Imagenet) apply_stated_scaling(fitted, scaling, data);
  return fitted;
}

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
