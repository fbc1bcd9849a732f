#include "base/error.h"
#include "graph.pb.h"
#include "graph/op_message.h"

namespace convoy {
namespace {

void write_list(const std::vector<int64_t>& numbers, google::protobuf::RepeatedField<int64_t>* field) {
  field->Add(numbers.begin(), numbers.end());
}

template <typename AnyWindow, typename Message>
void write_window(const AnyWindow& window, Message& message) {
  const auto write = [&](const auto& values, auto* field) { field->Add(values.end() - window.axes(), values.end()); };
  write(window.kernel, message.mutable_kernel());
  write(window.stride, message.mutable_stride());
  write(window.padding, message.mutable_padding());
  if (window.dilation != AnyWindow().dilation) write(window.dilation, message.mutable_dilation());
  if (window.padding_after() != window.padding) write(window.padding_after(), message.mutable_end_padding());
}

template <typename AnyConv, typename Message>
void write_conv(const AnyConv& op, Message& message) {
  message.set_channels(op.channels);
  message.set_bias(op.bias);
  if (op.groups != 1) message.set_groups(op.groups);
  write_window(op.window, message);
  if constexpr (std::is_same_v<Message, graph::Conv>) {
    message.set_he_init(op.he_init);
  } else if (op.output_padding != AnyConv().output_padding) {
    message.mutable_output_padding()->Add(op.output_padding.end() - op.window.axes(), op.output_padding.end());
  }
}

template <typename AnyPool>
void write_pool(const AnyPool& op, graph::Pool& message) {
  write_window(op.window, message);
  message.set_ceil_mode(op.window.ceil_mode);
  if constexpr (requires { op.count_padding; }) {
    if (!op.count_padding) message.set_count_padding(false);
  }
}

template <typename Message>
void write_sample_norm(const SampleNorm& norm, Message& message) {
  message.set_epsilon(norm.epsilon);
  message.set_affine(norm.affine);
}

template <typename Message>
void write_heads(const Heads& heads, Message& message) {
  message.set_heads(heads.heads);
  if (heads.kv_heads != heads.heads) message.set_kv_heads(heads.kv_heads);
}

struct OpWriter {
  graph::Layer& layer;

  void operator()(const Dense& op) const {
    layer.mutable_dense()->set_bias(op.bias);
    layer.mutable_dense()->set_init_std(op.init_std);
    if (op.outputs > 0) layer.mutable_dense()->set_outputs(op.outputs);
  }

  void operator()(const Conv& op) const {
    write_conv(op, op.window.form == WindowForm::Line ? *layer.mutable_conv1d() : *layer.mutable_conv());
  }

  void operator()(const ConvTranspose& op) const {
    write_conv(
        op, op.window.form == WindowForm::Line ? *layer.mutable_conv_transpose1d() : *layer.mutable_conv_transpose());
  }

  void operator()(const MaxPool& op) const {
    if (op.window.form == WindowForm::Whole) return choose("global_max_pool");
    write_pool(op, op.window.form == WindowForm::Line ? *layer.mutable_max_pool1d() : *layer.mutable_max_pool());
  }

  void operator()(const AvgPool& op) const {
    if (op.window.form == WindowForm::Whole) return choose("global_avg_pool");
    write_pool(op, op.window.form == WindowForm::Line ? *layer.mutable_avg_pool1d() : *layer.mutable_avg_pool());
  }

  void operator()(const Resize& op) const {
    graph::Resize& message = *layer.mutable_resize();
    message.set_mode(op.mode == ResizeMode::Linear ? "linear" : "nearest");
    message.mutable_scale()->Add(op.scale.begin(), op.scale.end());
    write_list(op.size, message.mutable_size());
    message.set_coordinates(kResizeCoordinateNames.name(op.coordinates));
    if (op.mode == ResizeMode::Nearest) message.set_rounding(kResizeRoundingNames.name(op.rounding));
  }

  void operator()(const Embedding& op) const {
    layer.mutable_embedding()->set_categories(op.categories);
    layer.mutable_embedding()->set_width(op.width);
    if (op.init_std != 1) layer.mutable_embedding()->set_init_std(op.init_std);
  }

  void operator()(const Attention& op) const {
    graph::Attention& message = *layer.mutable_attention();
    write_heads(op, message);
    message.set_causal(op.is_causal);
    message.set_dropout(op.dropout);
    message.set_scale(op.scale);
  }

  void operator()(const Rotary& op) const {
    write_heads(op, *layer.mutable_rotary());
    layer.mutable_rotary()->set_base(op.base);
    layer.mutable_rotary()->mutable_frequency()->Add(op.frequencies.begin(), op.frequencies.end());
  }

  void operator()(const Positions& op) const {
    graph::Positions& message = *layer.mutable_positions();
    message.set_count(op.count);
    message.set_first(op.first);
    write_list(op.stored_grid, message.mutable_stored_grid());
    write_list(op.grid, message.mutable_grid());
  }

  void operator()(const TokenPool& op) const {
    layer.mutable_token_pool()->set_kind(kTokenPoolNames.name(op.kind));
    layer.mutable_token_pool()->set_skip(op.skip);
  }

  void operator()(const LayerNorm& op) const {
    write_sample_norm(op, op.is_centred ? *layer.mutable_layer_norm() : *layer.mutable_rms_norm());
  }

  void operator()(const Activation& op) const {
    choose(kActivationNames.name(op.kind));
    if (layer.has_elu() && op.slope != 1) layer.mutable_elu()->set_alpha(op.slope);
    if (layer.has_leaky_relu()) layer.mutable_leaky_relu()->set_slope(op.slope);
    if (layer.has_clip()) {
      layer.mutable_clip()->set_min(op.low);
      layer.mutable_clip()->set_max(op.high);
    } else if (op.is_ramp()) {
      graph::Line& line = layer.has_scale() ? *layer.mutable_scale() : *layer.mutable_hard_sigmoid();
      line.set_slope(op.slope);
      line.set_offset(op.offset);
    }
  }

  void operator()(const Pad& op) const {
    graph::Pad& message = *layer.mutable_pad();
    write_list(op.before, message.mutable_before());
    write_list(op.after, message.mutable_after());
    message.set_mode(kPadModeNames.name(op.mode));
    message.set_value(op.value);
  }

  void operator()(const Constant& op) const {
    write_list(op.shape, layer.mutable_constant()->mutable_shape());
    layer.mutable_constant()->set_value(op.value);
    layer.mutable_constant()->set_trained(op.trained);
  }

  void operator()(const BatchNorm& op) const {
    layer.mutable_batch_norm()->set_epsilon(op.epsilon);
    layer.mutable_batch_norm()->set_momentum(op.momentum);
  }

  void operator()(const GroupNorm& op) const {
    write_sample_norm(op, *layer.mutable_group_norm());
    layer.mutable_group_norm()->set_groups(op.groups);
  }

  void operator()(const Conv3d& op) const { write_conv(op, *layer.mutable_conv3d()); }
  void operator()(const ConvTranspose3d& op) const { write_conv(op, *layer.mutable_conv_transpose3d()); }
  void operator()(const MaxPool3d& op) const { write_pool(op, *layer.mutable_max_pool3d()); }
  void operator()(const AvgPool3d& op) const { write_pool(op, *layer.mutable_avg_pool3d()); }
  void operator()(const MaskedAvgPool& /*op*/) const { layer.mutable_masked_avg_pool(); }
  void operator()(const MaskedMaxPool& /*op*/) const { layer.mutable_masked_max_pool(); }
  void operator()(const Dropout& op) const { layer.mutable_dropout()->set_rate(op.rate); }
  void operator()(const Flatten& op) const { layer.mutable_flatten()->set_channels_last(op.channels_last); }
  void operator()(const Reshape& op) const { write_list(op.shape, layer.mutable_reshape()->mutable_shape()); }
  void operator()(const Transpose& op) const { write_list(op.axes, layer.mutable_transpose()->mutable_axes()); }
  void operator()(const Concat& op) const { layer.mutable_concat()->set_axis(op.axis); }
  void operator()(const Add& /*op*/) const { layer.mutable_add(); }
  void operator()(const Multiply& /*op*/) const { layer.mutable_multiply(); }
  void operator()(const Softmax& /*op*/) const { layer.mutable_softmax(); }
  void operator()(const Loss& /*op*/) const { ensure(false, "a loss is not a layer"); }

  void choose(const std::string& field) const {
    graph::Layer::GetReflection()->MutableMessage(&layer, graph::Layer::descriptor()->FindFieldByName(field));
  }
};

}  // namespace

void write_op(const Op& op, graph::Layer& layer) { std::visit(OpWriter{layer}, op); }

}  // namespace convoy
