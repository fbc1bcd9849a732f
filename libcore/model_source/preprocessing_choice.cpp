#include "model_source/preprocessing_choice.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "data/encoding/scale_check.h"
#include "model_source/field_choice.h"
#include "model_source/text_checks.h"
#include "onnx/import/onnx_fitting.h"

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

/// The input of the earlier model that corresponds to one of `fitted`'s, or null.
const InputEncoding* earlier_input(const Ingredients& found, const Preprocessing& fitted, const InputEncoding& input) {
  if (!found.earlier) return nullptr;
  const std::vector<InputEncoding>& all = found.earlier->preprocessing.inputs;
  if (all.size() == 1 && fitted.inputs.size() == 1) return all.data();
  const auto same = std::ranges::find(all, input.form.name, [](const InputEncoding& one) { return one.form.name; });
  return same == all.end() ? nullptr : &*same;
}

/// The shape that the network, or else the model that its weights come from, was made for. Empty if neither has one.
Shape needed_shape(const Ingredients& found, const InputEncoding& input, const InputEncoding* earlier) {
  const std::vector<NamedShape>& all = found.graph.inputs;
  const auto own = all.size() == 1 ? all.begin() : std::ranges::find(all, input.form.name, &NamedShape::name);
  if (own != all.end() && !own->shape.empty()) return own->shape;
  return earlier != nullptr && !earlier->form.is_row() ? earlier->form.shape : Shape();
}

ImageNeeds image_needs(const ModelRecipe& recipe, const Ingredients& found, Shape shape, const InputEncoding* earlier) {
  if (found.folder && earlier == nullptr) return found.folder->images.needs;
  ImageNeeds needs;
  // Keras takes a grey image as [height, width].
  if (found.onnx && shape.size() == 2) shape.insert(shape.begin(), 1);
  if (earlier != nullptr && earlier->form.is_image()) {
    needs.crop_fraction = earlier->crop_fraction;
    needs.resize_rule = earlier->resize_rule;
    needs.resizes = earlier->form.kind == InputKind::Image || earlier->resizes_arrays;
  }
  // An ONNX model may leave any of its sizes open, as 0.
  if (shape.size() == 3 && shape[1] > 0 && shape[2] > 0) needs.size = {shape[1], shape[2]};
  needs.channels = shape.size() == 3 ? shape[0] : channels_of_first_convolution(found);
  if (needs.channels == 0 && recipe.scaling.is_for_colour()) needs.channels = 3;
  return needs;
}

/// Whether the model's targets cover the data's. The data may have only some of the model's classes or labels.
bool covers(const Targets& model, const Targets& data) {
  const std::vector<int32_t> matches = match_distinct_names(data.names, model.names);
  return model.kind == data.kind && model.per_pixel == data.per_pixel && std::ranges::count(matches, -1) == 0 &&
         (model.kind != TargetKind::Numbers || model.outputs() == data.outputs());
}

void inherit_input(InputEncoding& fitted, const InputEncoding& earlier, const Ingredients& found, bool is_partial,
                   const DatasetInput& data) {
  if (earlier.form.kind == InputKind::Table || earlier.form.kind == InputKind::Sparse) {
    // The weights belong to the earlier columns, to which the encoder matches the data's.
    fitted.form = earlier.form;
    fitted.fill = earlier.fill;
    fitted.has_indicator = earlier.has_indicator;
    fitted.cycles = earlier.cycles;
    fitted.embedded = earlier.embedded;
  } else if (earlier.scaling.mean.size() != fitted.scaling.mean.size()) {
    if (is_partial) return;
    throw Error(fmt::format("{} takes samples of shape {}, but {} has {}", found.weights->name(),
                            shape_text(earlier.form.shape), data.name(), shape_text(fitted.form.shape)),
                "use data of that shape, or other weights");
  }
  fitted.scaling = earlier.scaling;
}

void inherit_preprocessing(Preprocessing& fitted, const Ingredients& found, bool is_partial, const Dataset& data) {
  const Preprocessing& earlier = found.earlier->preprocessing;
  const std::vector<size_t> fields = match_inputs(fitted, data);
  for (size_t i = 0; i < fields.size(); ++i) {
    const InputEncoding* own = earlier_input(found, fitted, fitted.inputs[i]);
    if (own == nullptr || own->normalize != fitted.inputs[i].normalize) continue;
    inherit_input(fitted.inputs[i], *own, found, is_partial, data.input(fields[i]));
    if (is_one_of(own->form.kind, InputKind::Table, InputKind::Sparse) && !earlier.reconstructs_input)
      fitted.settings = earlier.settings;
  }
  const bool keeps_scaling = fitted.input().normalize == earlier.input().normalize;
  if (covers(earlier.targets, fitted.targets) && (earlier.targets.kind != TargetKind::Numbers || keeps_scaling)) {
    fitted.targets = earlier.targets;
    fitted.numbers = earlier.numbers;
  }
}

/// A trained network's inputs must not be standardised by this data unless --normalize asks for that.
void scale_only_first_input(Preprocessing& fitted, Normalize normalize, const Dataset& data) {
  const std::vector<size_t> fields = match_inputs(fitted, data);
  for (size_t i = 0; i < fields.size() && normalize != Normalize::Auto; ++i)
    fitted.inputs[i] = fit_encoding(data.input(fields[i]), i == 0 ? normalize : Normalize::None);
}

/// Decides what the model predicts, and so whether it takes patches.
void choose_task(Preprocessing& fitted, const ModelRecipe& recipe, const Ingredients& found, const Dataset& data) {
  const Preprocessing* earlier = found.earlier ? &found.earlier->preprocessing : nullptr;
  const InputForm& first = fitted.input().form;
  // An autoencoder stays one until it is given labels.
  fitted.reconstructs_input =
      recipe.target || (earlier != nullptr && earlier->reconstructs_input && fitted.targets.kind == TargetKind::None);
  if (fitted.reconstructs_input) {
    fitted.slides_window = !first.is_row() && (recipe.patch || first.kind == InputKind::Raster ||
                                               (earlier != nullptr && earlier->slides_window));
  }
  // Without targets, an ONNX file's own output tells whether it is for each pixel.
  if (found.onnx && fitted.targets.kind == TargetKind::None && !fitted.reconstructs_input && !first.is_row()) {
    const NamedShape& taken = found.graph.inputs[0];
    fitted.targets.per_pixel =
        taken.name == first.name && taken.shape.size() == first.shape.size() && predicts_each_pixel(*found.onnx);
    fitted.slides_window = fitted.targets.per_pixel && !recipe.images.any();
  }
  if (recipe.patch && !fitted.slides_window) {
    throw usage_error(
        fmt::format("--patch needs a target for each pixel, but {} has {}", data.name(), data.schema().describe()),
        "leave it out, or shard the data with --masks");
  }
  if (recipe.images.any() && fitted.slides_window) {
    throw usage_error("--image-size and --crop-pct do not go with a target for each pixel",
                      "train on patches with --patch, or shrink the images and their masks with `shard --resize`");
  }
}

void choose_sizes(Preprocessing& fitted, const ModelRecipe& recipe, const Ingredients& found, const Dataset& data) {
  const std::vector<size_t> fields = match_inputs(fitted, data);
  const auto is_image = [](const InputEncoding& input) { return input.form.is_image(); };
  const bool has_images = std::ranges::any_of(fitted.inputs, is_image);
  Shape first_needs;
  for (size_t i = 0; i < fields.size(); ++i) {
    InputEncoding& input = fitted.inputs[i];
    const InputEncoding* earlier = earlier_input(found, fitted, input);
    const Shape shape = needed_shape(found, input, earlier);
    if (i == 0) first_needs = shape;
    if (is_image(input) || !has_images)
      choose_image_input(input, recipe.images, image_needs(recipe, found, shape, earlier), data.input(fields[i]));
  }
  if (fitted.slides_window) choose_patch(fitted, recipe.patch, first_needs, data);
  for (size_t i = 0; i < fields.size(); ++i) require_one_size(fitted.inputs[i], data.input(fields[i]));
}

/// The range of pixel values that the scaling options imply, or an empty list if they imply none.
std::vector<ValueRange> stated_range(const InputEncoding& fitted, const ScalingOptions& options,
                                     const Ingredients& found, const InputForm& stored) {
  if (!fitted.form.is_image()) return {};
  // Only pretrained weights expect a range under --normalize unit. Random weights learn whatever scale they get.
  if (fitted.normalize == Normalize::Unit && (found.weights || found.onnx)) return {{0, 255, 128}};
  if (fitted.normalize != Normalize::Imagenet && fitted.normalize != Normalize::Custom) return {};
  const ValueRange implied = implied_range(fitted.scaling);
  const double white = stated_unit(options.normalize, stored);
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

constexpr const char* kInheritedExpectation = "the first model was trained on";

/// Returns whether the input has the scaling of `earlier`, which may be null.
bool settle_input_scale(InputEncoding& fitted, const InputEncoding* earlier, const ScalingOptions& options,
                        const Ingredients& found, const DatasetInput& data, BlockProbe& probe) {
  const bool is_inherited = earlier != nullptr && !options.has_numbers() && fitted.normalize == earlier->normalize &&
                            fitted.scaling == earlier->scaling && fitted.form.is_image() == earlier->form.is_image();
  const std::vector<ValueRange> expected =
      is_inherited ? earlier->ranges : stated_range(fitted, options, found, data.form());
  double factor = 1;
  if (is_inherited || !expected.empty()) {
    InputEncoding reference = is_inherited && fitted.form.is_image() ? *earlier : fitted;
    reference.ranges = expected;
    const ScaleComparison comparison = compare_scales(reference, data, options.any_scale);
    const std::string expectation = is_inherited   ? kInheritedExpectation
                                    : found.folder ? "the model's scaling is for"
                                    : options.has_numbers()
                                        ? "--mean and --std are for"
                                        : "--normalize " + kNormalizeNames.name(fitted.normalize) + " is for";
    require_same_scale(comparison, options.any_scale, data.dataset, expectation);
    factor = comparison.factor;
    fitted.scaling = convert_scaling(std::move(fitted.scaling), factor);
  }
  fitted.ranges = measure_ranges(fitted, data, &probe);
  if (is_inherited) widen_ranges(fitted.ranges, expected, factor);
  return is_inherited;
}

}  // namespace

Preprocessing choose_preprocessing(const ModelRecipe& recipe, const Ingredients& found, const Dataset& data) {
  const ScalingOptions& scaling = recipe.scaling;
  if ((found.weights || found.onnx) && !found.earlier && !scaling.any() && !data.schema().input().is_text()) {
    throw usage_error(
        fmt::format("{} does not say how its inputs were scaled, because convoy did not write it",
                    found.weights ? found.weights->name() : found.onnx->name()),
        fmt::format("add --normalize with one of: {}; or --mean and --std", list_text(kNormalizeChoices.all())));
  }
  const Normalize inherited = found.earlier ? found.earlier->preprocessing.input().normalize : Normalize::Auto;
  const Normalize normalize = scaling.normalize.value_or(scaling.has_numbers() ? Normalize::Custom : inherited);
  check_text_recipe(recipe, found, data);
  Preprocessing fitted = fit_preprocessing(data, normalize);
  if (!found.is_preset) keep_inputs_of(found.graph, fitted, data);
  if (found.onnx && !found.earlier) scale_only_first_input(fitted, normalize, data);
  if (scaling.has_numbers()) fitted.input().normalize = Normalize::Custom;
  choose_task(fitted, recipe, found, data);
  choose_sizes(fitted, recipe, found, data);
  if (found.earlier) inherit_preprocessing(fitted, found, recipe.is_partial, data);
  // ImageNet's numbers are worked out anew even if inherited, since this data may be of another type.
  if (scaling.has_numbers() || fitted.input().normalize == Normalize::Imagenet)
    apply_stated_scaling(fitted.input(), scaling, data.input(match_inputs(fitted, data)[0]));
  return fitted;
}

void settle_scale(Preprocessing& fitted, const ScalingOptions& options, const Ingredients& found, const Dataset& data) {
  const std::vector<size_t> fields = match_inputs(fitted, data);
  BlockProbe probe(data);
  bool is_inherited = true;
  for (size_t i = 0; i < fields.size(); ++i) {
    InputEncoding& input = fitted.inputs[i];
    is_inherited &=
        settle_input_scale(input, earlier_input(found, fitted, input), options, found, data.input(fields[i]), probe);
  }
  if (fitted.reconstructs_input) return take_input_as_targets(fitted);
  const Preprocessing* earlier = is_inherited && found.earlier ? &found.earlier->preprocessing : nullptr;
  std::vector<ValueRange> expected;
  if (earlier != nullptr && fitted.targets == earlier->targets && fitted.numbers == earlier->numbers) {
    fitted.target_ranges = expected = earlier->target_ranges;
    require_same_scale(compare_target_scales(fitted, data), options.any_scale, data, kInheritedExpectation);
  }
  fitted.target_ranges = measure_target_ranges(fitted.targets, data, &probe);
  widen_ranges(fitted.target_ranges, expected, 1);
}

}  // namespace convoy
