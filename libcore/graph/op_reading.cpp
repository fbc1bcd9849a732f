#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "graph.pb.h"
#include "graph/op_message.h"

namespace convoy {
namespace {

using Numbers = google::protobuf::RepeatedField<int64_t>;

std::vector<int64_t> listed(const Numbers& numbers) { return {numbers.begin(), numbers.end()}; }

template <typename Message>
Window read_window(const Message& message, WindowForm form, bool stride_is_kernel) {
  const bool is_line = form == WindowForm::Line;
  const auto read = [&](const Numbers& numbers, const char* field, Window::Pair& pair, bool required = false) {
    if (numbers.empty() && !required) return;
    if (numbers.empty() || numbers.size() > (is_line ? 1 : 2))
      throw Error(fmt::format("its {} must be one number{}", field, is_line ? "" : ", or [height, width]"), kGraphHint);
    pair = {is_line ? pair[0] : numbers[0], numbers[numbers.size() - 1]};
  };
  Window window{.form = form};
  read(message.kernel(), "kernel", window.kernel, true);
  if (stride_is_kernel) window.stride = window.kernel;
  read(message.stride(), "stride", window.stride);
  read(message.padding(), "padding", window.padding);
  read(message.dilation(), "dilation", window.dilation);
  if (!message.end_padding().empty()) read(message.end_padding(), "end_padding", window.end_padding.emplace());
  return window;
}

Dense read_dense(const graph::Dense& message) {
  if (message.has_outputs() && message.outputs() < 1) throw Error("it needs 1 or more outputs");
  return {message.outputs(), !message.has_bias() || message.bias()};
}

Conv read_conv(const graph::Conv& message, WindowForm form) {
  return {message.channels(), read_window(message, form, false), !message.has_bias() || message.bias(),
          message.has_groups() ? message.groups() : 1, message.he_init()};
}

Window read_pool_window(const graph::Pool& message, WindowForm form) {
  Window window = read_window(message, form, true);
  window.ceil_mode = message.ceil_mode();
  return window;
}

MaxPool read_max_pool(const graph::Pool& message, WindowForm form) {
  if (message.has_count_padding()) throw Error("count_padding is a setting of average pooling", kGraphHint);
  return {.window = read_pool_window(message, form)};
}

AvgPool read_avg_pool(const graph::Pool& message, WindowForm form) {
  return {.window = read_pool_window(message, form),
          .count_padding = !message.has_count_padding() || message.count_padding()};
}

Pad read_pad(const graph::Pad& message) {
  const std::optional<PadMode> mode = message.has_mode() ? kPadModeNames.find(message.mode()) : PadMode::Constant;
  if (!mode) throw Error("its mode must be one of: " + list_text(kPadModeNames.all()));
  return {.before = listed(message.before()),
          .after = listed(message.after().empty() ? message.before() : message.after()),
          .mode = *mode,
          .value = message.value()};
}

BatchNorm read_batch_norm(const graph::BatchNorm& message) {
  BatchNorm norm;
  if (message.has_epsilon()) norm.epsilon = message.epsilon();
  if (message.has_momentum()) norm.momentum = message.momentum();
  return norm;
}

template <typename Message>
SampleNorm read_sample_norm(const Message& message) {
  SampleNorm norm{.affine = !message.has_affine() || message.affine()};
  if (message.has_epsilon()) norm.epsilon = message.epsilon();
  return norm;
}

/// An activation's field has the activation's name, and the messages of the others are empty.
Activation read_activation(const graph::Layer& layer) {
  const std::string field(graph::Layer::descriptor()->FindFieldByNumber(layer.op_case())->name());
  Activation op = Activation::usual(kActivationNames.find(field).value());
  if (layer.elu().has_alpha()) op.slope = layer.elu().alpha();
  if (layer.leaky_relu().has_slope()) op.slope = layer.leaky_relu().slope();
  if (layer.clip().has_min()) op.low = layer.clip().min();
  if (layer.clip().has_max()) op.high = layer.clip().max();
  const graph::Line& line = layer.has_scale() ? layer.scale() : layer.hard_sigmoid();
  if (line.has_slope()) op.slope = line.slope();
  if (line.has_offset()) op.offset = line.offset();
  return op;
}

}  // namespace

Op read_op(const graph::Layer& layer) {
  using enum WindowForm;
  using Field = graph::Layer;
  switch (layer.op_case()) {
    case Field::kDense: return read_dense(layer.dense());
    case Field::kConv: return read_conv(layer.conv(), Plane);
    case Field::kConv1D: return read_conv(layer.conv1d(), Line);
    case Field::kMaxPool: return read_max_pool(layer.max_pool(), Plane);
    case Field::kMaxPool1D: return read_max_pool(layer.max_pool1d(), Line);
    case Field::kGlobalMaxPool: return MaxPool{.window = {.form = Whole}};
    case Field::kAvgPool: return read_avg_pool(layer.avg_pool(), Plane);
    case Field::kAvgPool1D: return read_avg_pool(layer.avg_pool1d(), Line);
    case Field::kGlobalAvgPool: return AvgPool{.window = {.form = Whole}};
    case Field::kDropout: return layer.dropout().has_rate() ? Dropout{.rate = layer.dropout().rate()} : Dropout{};
    case Field::kFlatten: return Flatten{.channels_last = layer.flatten().channels_last()};
    case Field::kReshape: return Reshape{.shape = listed(layer.reshape().shape())};
    case Field::kTranspose: return Transpose{.axes = listed(layer.transpose().axes())};
    case Field::kPad: return read_pad(layer.pad());
    case Field::kAdd: return Add{};
    case Field::kMultiply: return Multiply{};
    case Field::kConcat: return Concat{.axis = layer.concat().axis()};
    case Field::kConstant:
      return Constant{.shape = listed(layer.constant().shape()),
                      .value = layer.constant().value(),
                      .trained = layer.constant().trained()};
    case Field::kBatchNorm: return read_batch_norm(layer.batch_norm());
    case Field::kLayerNorm: return LayerNorm{read_sample_norm(layer.layer_norm())};
    case Field::kGroupNorm: return GroupNorm{read_sample_norm(layer.group_norm()), layer.group_norm().groups()};
    case Field::kSoftmax: return Softmax{};
    case Field::OP_NOT_SET: throw Error("it has no op", kGraphHint);
    default: return read_activation(layer);
  }
}

}  // namespace convoy
