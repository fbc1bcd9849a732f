#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "graph.pb.h"
#include "graph/op_message.h"

namespace convoy {
namespace {

using Numbers = google::protobuf::RepeatedField<int64_t>;

std::vector<int64_t> listed(const Numbers& numbers) { return {numbers.begin(), numbers.end()}; }

/// Sets the last `axes` of `values`.
template <typename Values>
void read_per_axis(const Numbers& numbers, const char* field, size_t axes, Values& values, bool required = false) {
  constexpr std::array kOtherForms{"", ", or [height, width]", ", or [depth, height, width]"};
  if (numbers.empty() && !required) return;
  if (numbers.size() != 1 && numbers.size() != static_cast<int>(axes))
    throw Error(fmt::format("its {} must be one number{}", field, kOtherForms.at(axes - 1)), kGraphHint);
  std::fill(values.end() - axes, values.end(), numbers[0]);
  std::copy_backward(numbers.begin(), numbers.end(), values.end());
}

// In these functions, `window` comes with default settings, and says which kind of window to read.

template <typename Message, typename AnyWindow>
AnyWindow read_window(const Message& message, AnyWindow window, bool stride_is_kernel) {
  const size_t axes = window.axes();
  read_per_axis(message.kernel(), "kernel", axes, window.kernel, true);
  if (stride_is_kernel) window.stride = window.kernel;
  read_per_axis(message.stride(), "stride", axes, window.stride);
  read_per_axis(message.padding(), "padding", axes, window.padding);
  read_per_axis(message.dilation(), "dilation", axes, window.dilation);
  if (!message.end_padding().empty())
    read_per_axis(message.end_padding(), "end_padding", axes, window.end_padding.emplace());
  return window;
}

template <typename AnyConv, typename Message, typename AnyWindow>
AnyConv read_conv(const Message& message, const AnyWindow& window) {
  AnyConv conv{message.channels(), read_window(message, window, false), !message.has_bias() || message.bias(),
               message.has_groups() ? message.groups() : 1};
  if constexpr (std::is_same_v<Message, graph::Conv>) {
    conv.he_init = message.he_init();
  } else {
    read_per_axis(message.output_padding(), "output_padding", window.axes(), conv.output_padding);
  }
  return conv;
}

template <typename AnyPool, typename AnyWindow>
AnyPool read_pool(const graph::Pool& message, const AnyWindow& window) {
  AnyPool pool{.window = read_window(message, window, true)};
  pool.window.ceil_mode = message.ceil_mode();
  if constexpr (requires { pool.count_padding; }) {
    pool.count_padding = !message.has_count_padding() || message.count_padding();
  } else if (message.has_count_padding()) {
    throw Error("count_padding is a setting of average pooling", kGraphHint);
  }
  return pool;
}

Dense read_dense(const graph::Dense& message) {
  if (message.has_outputs() && message.outputs() < 1) throw Error("it needs 1 or more outputs");
  return {message.outputs(), !message.has_bias() || message.bias(), message.init_std()};
}

template <typename Names>
auto read_choice(const Names& names, const char* field, const std::string& text) {
  const auto choice = names.find(text);
  if (!choice) throw Error(fmt::format("its {} must be one of: {}", field, list_text(names.all())));
  return *choice;
}

Resize read_resize(const graph::Resize& message) {
  enum class Mode : uint8_t { Nearest, NearestExact, Linear };
  constexpr EnumNames<Mode, 3> kModes{{"nearest", "nearest-exact", "linear"}};
  const Mode mode = message.has_mode() ? read_choice(kModes, "mode", message.mode()) : Mode::Nearest;
  if (message.align_corners() && (mode != Mode::Linear || message.has_coordinates()))
    throw Error("align_corners needs the mode \"linear\", and no `coordinates`", kGraphHint);
  if (message.has_rounding() && mode == Mode::Linear) throw Error("the mode \"linear\" has no rounding", kGraphHint);

  Resize op{.scale = {message.scale().begin(), message.scale().end()}, .size = listed(message.size())};
  if (mode == Mode::Linear) op.mode = ResizeMode::Linear;
  if (mode != Mode::Nearest) op.coordinates = ResizeCoordinates::HalfPixel;
  if (mode == Mode::NearestExact) op.rounding = ResizeRounding::RoundPreferCeil;
  if (message.align_corners()) op.coordinates = ResizeCoordinates::AlignCorners;
  if (message.has_coordinates())
    op.coordinates = read_choice(kResizeCoordinateNames, "coordinates", message.coordinates());
  if (message.has_rounding()) op.rounding = read_choice(kResizeRoundingNames, "rounding", message.rounding());
  return op;
}

Pad read_pad(const graph::Pad& message) {
  return {.before = listed(message.before()),
          .after = listed(message.after().empty() ? message.before() : message.after()),
          .mode = message.has_mode() ? read_choice(kPadModeNames, "mode", message.mode()) : PadMode::Constant,
          .value = message.value()};
}

BatchNorm read_batch_norm(const graph::BatchNorm& message) {
  BatchNorm norm;
  if (message.has_epsilon()) norm.epsilon = message.epsilon();
  if (message.has_momentum()) norm.momentum = message.momentum();
  return norm;
}

template <typename Message>
SampleNorm read_sample_norm(const Message& message, bool is_centred = true) {
  SampleNorm norm{.affine = !message.has_affine() || message.affine(), .is_centred = is_centred};
  if (message.has_epsilon()) norm.epsilon = message.epsilon();
  return norm;
}

Embedding read_embedding(const graph::Embedding& message) {
  return {.categories = message.categories(),
          .width = message.width(),
          .init_std = message.has_init_std() ? message.init_std() : 1};
}

template <typename Message>
Heads read_heads(const Message& message) {
  return {message.heads(), message.has_kv_heads() ? message.kv_heads() : message.heads()};
}

Attention read_attention(const graph::Attention& message, bool is_masked) {
  return {read_heads(message), message.causal(), is_masked, message.dropout(), message.scale()};
}

Rotary read_rotary(const graph::Rotary& message) {
  return {{},
          read_heads(message),
          message.has_base() ? message.base() : Rotary().base,
          {message.frequency().begin(), message.frequency().end()}};
}

Positions read_positions(const graph::Positions& message) {
  return {{}, message.count(), message.first(), listed(message.stored_grid()), listed(message.grid())};
}

TokenPool read_token_pool(const graph::TokenPool& message, bool is_masked) {
  return {.kind = message.has_kind() ? read_choice(kTokenPoolNames, "kind", message.kind()) : TokenPoolKind::First,
          .skip = message.skip(),
          .is_masked = is_masked};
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
  const Window line{.form = Line};
  switch (layer.op_case()) {
    case Field::kDense: return read_dense(layer.dense());
    case Field::kConv: return read_conv<Conv>(layer.conv(), Window());
    case Field::kConv1D: return read_conv<Conv>(layer.conv1d(), line);
    case Field::kConv3D: return read_conv<Conv3d>(layer.conv3d(), Window3d());
    case Field::kConvTranspose: return read_conv<ConvTranspose>(layer.conv_transpose(), Window());
    case Field::kConvTranspose1D: return read_conv<ConvTranspose>(layer.conv_transpose1d(), line);
    case Field::kConvTranspose3D: return read_conv<ConvTranspose3d>(layer.conv_transpose3d(), Window3d());
    case Field::kMaxPool: return read_pool<MaxPool>(layer.max_pool(), Window());
    case Field::kMaxPool1D: return read_pool<MaxPool>(layer.max_pool1d(), line);
    case Field::kMaxPool3D: return read_pool<MaxPool3d>(layer.max_pool3d(), Window3d());
    case Field::kGlobalMaxPool: return MaxPool{.window = {.form = Whole}};
    case Field::kAvgPool: return read_pool<AvgPool>(layer.avg_pool(), Window());
    case Field::kAvgPool1D: return read_pool<AvgPool>(layer.avg_pool1d(), line);
    case Field::kAvgPool3D: return read_pool<AvgPool3d>(layer.avg_pool3d(), Window3d());
    case Field::kGlobalAvgPool: return AvgPool{.window = {.form = Whole}};
    case Field::kMaskedAvgPool: return MaskedAvgPool{};
    case Field::kMaskedMaxPool: return MaskedMaxPool{};
    case Field::kResize: return read_resize(layer.resize());
    case Field::kEmbedding: return read_embedding(layer.embedding());
    case Field::kAttention: return read_attention(layer.attention(), layer.input_size() > 1);
    case Field::kRotary: return read_rotary(layer.rotary());
    case Field::kPositions: return read_positions(layer.positions());
    case Field::kTokenPool: return read_token_pool(layer.token_pool(), layer.input_size() > 1);
    case Field::kRmsNorm: return LayerNorm{read_sample_norm(layer.rms_norm(), false)};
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
