// Norms and softmax.

#include <algorithm>
#include <cmath>

#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

double epsilon_of(const NodeContext& step) { return as_written(step.number("epsilon", 1e-5)); }

/// The node's input, on a layer whose channels are its second axis.
TensorView by_channels(const NodeContext& step) {
  if (step.flow(0).rank() < 2) throw Error("its input has no channels");
  return with_channels(step.draft(), step.flow(0), {1});
}

/// Like by_channels(), for a norm whose statistics are of one image.
TensorView one_image(const NodeContext& step) {
  TensorView input = by_channels(step);
  if (input.shape[0] != 1) throw Error("several images for each sample");
  return input;
}

void convert_batch_norm(const NodeContext& step) {
  if (step.integer("spatial", 1) == 0) throw Error("spatial = 0");
  // ONNX's momentum is the share of the old statistics. Seven digits are all that its float has.
  const double momentum = std::round((1 - step.number("momentum", 0.9)) * 1e7) / 1e7;
  const TensorView input = by_channels(step);
  step.give(input.of(step.draft().add(BatchNorm{.epsilon = epsilon_of(step), .momentum = momentum}, {input.value},
                                      {{Role::Weight, step.weights(1)},
                                       {Role::Bias, step.weights(2)},
                                       {Role::RunningMean, step.weights(3)},
                                       {Role::RunningVariance, step.weights(4)}})));
  for (size_t output = 1; output < step.node().outputs.size(); ++output)
    step.give(Unusable{"it reads a norm's statistics"}, output);
}

GroupNorm group_norm(double epsilon, int64_t groups, bool affine) {
  GroupNorm norm;
  norm.epsilon = epsilon;
  norm.affine = affine;
  norm.groups = groups;
  return norm;
}

/// Whether `axis` of the flow counts groups of its layer's channels.
bool splits_channels(const DraftGraph& draft, const TensorView& flow, int64_t axis) {
  const auto first = std::ranges::find_if(flow.order, [&](int64_t each) { return flow.shape[each] > 1; });
  return flow.shape[axis] == 1 || (*first == axis && draft[flow.value].output[0] % flow.shape[axis] == 0);
}

bool is_all(const Array& array, double value) { return array.is_uniform() && array.at(0) == value; }

/// Whether the weight and bias are only the ones and zeros that an exporter wrote because the op requires them.
bool has_idle_weights(const NodeContext& step) {
  return is_all(step.weights(1), 1) && is_all(step.weights(2), 0) &&
         (step.maker(0, "Reshape") || !step.weights(1).name.ends_with("weight"));
}

void convert_instance_norm(const NodeContext& step) {
  DraftGraph& draft = step.draft();
  TensorView input = step.flow(0);
  if (!has_idle_weights(step)) {
    input = one_image(step);
    return step.give(input.of(draft.add(group_norm(epsilon_of(step), input.shape[1], true), {input.value},
                                        {{Role::Weight, step.weights(1)}, {Role::Bias, step.weights(2)}})));
  }
  // PyTorch writes a group norm as this op on a view whose channels are the groups.
  if (input.rank() < 2 || input.shape[0] != 1 || !splits_channels(draft, input, 1)) input = one_image(step);
  step.give(input.of(draft.add(group_norm(epsilon_of(step), input.shape[1], false), {input.value})));
}

void convert_group_norm(const NodeContext& step) {
  const TensorView input = one_image(step);
  const int64_t groups = step.integer("num_groups", 0);
  TensorView result = input.of(step.draft().add(group_norm(epsilon_of(step), groups, false), {input.value}));
  for (const size_t place : {1, 2}) {
    Array weights = step.weights(place);
    // Before opset 21, the weight and the bias have one value for each group.
    if (weights.size() == groups)
      weights = expanded(weights.reshaped({groups, 1}), {groups, input.shape[1] / groups}, step.budget());
    weights.name = step.weights(place).name;
    Shape shape(input.rank(), 1);
    shape[1] = input.shape[1];
    result = joined(step, place == 1 ? Op(Multiply{}) : Op(Add{}), result, weights.reshaped(shape));
  }
  step.give(result);
}

/// For a norm without weights, PyTorch's exporters make up ones and zeros, which must not be trained.
bool is_filler(const Array& array, double value) {
  return (array.name.empty() || array.name.starts_with("val_")) && is_all(array, value);
}

Axes normed_axes(const NodeContext& step) {
  const size_t rank = step.flow(0).rank();
  return axes_between(NodeContext::axis(step.integer("axis", -1), rank), rank);
}

void convert_rms_norm(const NodeContext& step) {
  const Axes axes = normed_axes(step);
  if (axes[0] == 0) step.require_single_sample();
  const TensorView input = with_channels(step.draft(), step.flow(0), axes);
  const Array& weight = step.weights(1);
  const bool has_weight = !is_filler(weight, 1);
  LayerNorm norm = LayerNorm::rms(epsilon_of(step));
  norm.affine = has_weight && weight.shape == sizes_along(input.shape, axes);
  if (norm.affine) return step.give(input.of(step.draft().add(norm, {input.value}, {{Role::Weight, weight}})));
  const TensorView normal = input.of(step.draft().add(norm, {input.value}));
  step.give(has_weight ? joined(step, Multiply{}, normal, weight) : normal);
}

void convert_layer_norm(const NodeContext& step) {
  TensorView result = layer_normed(step, step.flow(0), normed_axes(step), epsilon_of(step));
  if (!is_filler(step.weights(1), 1) || (step.has_input(2) && !is_filler(step.weights(2), 0))) {
    result = joined(step, Multiply{}, result, step.weights(1));
    if (step.has_input(2)) result = joined(step, Add{}, result, step.weights(2));
  }
  step.give(result);
  for (const size_t output : {1, 2}) step.give(Unusable{"it reads a norm's statistics"}, output);
}

template <bool IsLog>
void convert_softmax(const NodeContext& step) {
  const bool has_one_axis = step.opset() >= 13;
  const size_t rank = step.flow(0).rank();
  const int64_t first = NodeContext::axis(step.integer("axis", has_one_axis ? -1 : 1), rank);
  if (first == 0) step.require_single_sample();
  DraftGraph& draft = step.draft();
  const TensorView input = with_channels(draft, step.flow(0), has_one_axis ? Axes{first} : axes_between(first, rank));
  step.give(input.of(IsLog ? draft.add_stub({Stub::Kind::LogSoftmax, 0, &step.node()}, input.value)
                           : draft.add(Softmax{}, {input.value})));
}

}  // namespace

TensorView layer_normed(const NodeContext& step, const TensorView& flow, const Axes& axes, double epsilon) {
  if (std::ranges::count(axes, 0) > 0) step.require_single_sample();
  // Keras writes a group norm as a norm over all axes of a view but that of the groups.
  Axes others = without(flow.order, axes);
  std::erase_if(others, [&](int64_t axis) { return flow.shape[axis] == 1; });
  const int64_t groups = element_count(sizes_along(flow.shape, others));
  if (others.size() == 1 && axes.size() > 1 && splits_channels(step.draft(), flow, others[0]) &&
      groups < step.draft()[flow.value].output[0])
    return flow.of(step.draft().add(group_norm(epsilon, groups, false), {flow.value}));

  LayerNorm norm;
  norm.epsilon = epsilon;
  norm.affine = false;
  const TensorView input = with_channels(step.draft(), flow, axes);
  return input.of(step.draft().add(norm, {input.value}));
}

std::vector<Rule> norm_rules() {
  return {
      {"BatchNormalization", "epsilon momentum spatial training_mode is_test", convert_batch_norm},
      {"InstanceNormalization", "epsilon", convert_instance_norm},
      {"GroupNormalization", "epsilon num_groups stash_type", convert_group_norm},
      {"LayerNormalization", "axis epsilon stash_type", convert_layer_norm},
      {"RMSNormalization", "axis epsilon stash_type", convert_rms_norm},
      {"Softmax", "axis", convert_softmax<false>},
      {"LogSoftmax", "axis", convert_softmax<true>},
  };
}

}  // namespace convoy::onnx_import
