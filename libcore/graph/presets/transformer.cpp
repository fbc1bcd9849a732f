#include "graph/presets/transformer.h"

#include <fmt/format.h>

#include "graph/presets/several_inputs.h"
#include "graph/presets/transformer_blocks.h"

namespace convoy {
namespace {

/// GPT-2's and BERT's. Where the input is no text, layers begin as PyTorch's do, which narrow networks learn faster
/// from.
constexpr double kTextInitStd = 0.02;

class TransformerBuilder {
 public:
  explicit TransformerBuilder(const TransformerPreset& preset)
      : blocks_{.layers = preset.layers,
                .width = preset.width,
                .head_width = preset.width / preset.heads,
                .mlp_width = 4 * preset.width,
                .attention = {Heads{preset.heads, preset.heads}},
                .init_std = 0} {}

  Graph for_text(bool has_pairs, bool predicts_tokens) && {
    graph_.inputs = {{kTokenIdsName, {}}, {kTokenMaskName, {}}, {kTokenTypesName, {}}};
    const Embedding embedding{.width = blocks_.width, .init_std = kTextInitStd};
    add("embed", embedding, {kTokenIdsName});
    if (has_pairs) add("types.add", Add{}, {"embed", add("types", embedding, {kTokenTypesName})});
    blocks_.init_std = kTextInitStd;
    blocks_.rotary.emplace();
    blocks_.attention.is_causal = predicts_tokens;
    // Padding comes last, so causal attention never sees it.
    add_body(predicts_tokens ? "" : kTokenMaskName);
    if (!predicts_tokens) add("pool", TokenPool{});
    add("head", Dense{.bias = !predicts_tokens});
    if (predicts_tokens) graph_.layers.back().tensor_names[Role::Weight] = graph_.layers[0].tensor_name(Role::Weight);
    return std::move(graph_);
  }

  Graph for_patches(const Shape& input, bool per_pixel) && {
    const bool is_signal = input.size() == 2;
    const Window window = patch_window(input);
    add("embed", Conv{blocks_.width, window});
    if (!is_signal) add("tokens", Reshape{.shape = {blocks_.width, -1}});
    add("positions", Positions{});
    if (is_signal) blocks_.rotary.emplace();
    add_body("");
    if (per_pixel && !is_signal)
      add("grid", Reshape{.shape = {blocks_.width, ceil_div(input[1], window.kernel[0]), -1}});
    if (!per_pixel) add("pool", TokenPool{.kind = TokenPoolKind::Mean});
    add("head", per_pixel ? Op(ConvTranspose{0, window}) : Dense{});
    return std::move(graph_);
  }

  Graph for_set(const SetInputs& inputs, bool per_item) && {
    std::string mask = add_item_mask(inputs);
    std::string items = add("embed", Dense{blocks_.width}, {add_item_features(inputs, mask)});
    for (const std::string& kind : inputs.kinds) {
      const std::string name = "kinds." + kind;
      const std::vector<std::string> terms{items, add(name, Embedding{.width = blocks_.width}, {kind})};
      const std::string sum = name + ".add";
      items = add(sum, Add{}, terms);
    }
    if (per_item) {
      if (!inputs.rest.empty()) shift_layer(graph_, graph_.layers.size() - 1, {blocks_.width, 1}, inputs.rest);
    } else {
      // Attention only averages, but the share that a learnt token gets tells it how many items there are.
      mask = add("tokens.mask", Pad{.before = {0, 1}, .after = {0, 0}, .value = 1}, {mask});
      add("tokens", Concat{.axis = 1}, {add("class_token", Constant{.shape = {blocks_.width, 1}}), items});
    }
    add_body(mask);
    if (!per_item) add("pool", TokenPool{.kind = TokenPoolKind::Mean, .is_masked = true}, {"norm", mask});
    add("head", Dense{});
    if (!per_item && !inputs.rest.empty()) mix_before_head(graph_, inputs.rest);
    return std::move(graph_);
  }

 private:
  /// A patch's side is the power of two nearest to the root of an image's side, or to half the root of a signal's
  /// length.
  static Window patch_window(const Shape& input) {
    const bool is_signal = input.size() == 2;
    Window window{.form = is_signal ? WindowForm::Line : WindowForm::Plane};
    Window::Pair overhang{};
    for (size_t axis = is_signal ? 1 : 0; axis < 2; ++axis) {
      const int64_t size = input[input.size() - 2 + axis];
      int64_t& side = window.kernel[axis];
      while ((is_signal ? 8 : 2) * side * side < size) side *= 2;
      overhang[axis] = round_up(size, side) - size;
    }
    window.stride = window.kernel;
    if (overhang != Window::Pair{}) window.end_padding = overhang;
    return window;
  }

  std::string add_item_mask(const SetInputs& inputs) {
    const Reshape as_mask{.shape = {1, -1}};
    if (inputs.mask) return add("items.mask", as_mask, {*inputs.mask});
    add("items.squares", Multiply{}, {inputs.features[0].name, inputs.features[0].name});
    add("items.transpose", Transpose{.axes = {1, 0}});
    add("items.largest", MaxPool{.window = {.form = WindowForm::Whole}});
    return add("items.mask", as_mask);
  }

  std::string add_item_features(const SetInputs& inputs, const std::string& mask) {
    std::vector<std::string> parts;
    for (const auto& [name, shape] : inputs.features)
      parts.push_back(shape.size() == 2 ? name : add(name + ".reshape", Reshape{.shape = {1, -1}}, {name}));
    if (!inputs.mask) {
      const Constant shift{.shape = {inputs.features[0].shape[0], 1}, .trained = false};
      parts[0] = add("items.centred", Add{}, {parts[0], add("items.shift", shift)});
    }
    const std::string all = parts.size() == 1 ? parts[0] : add("items.features", Concat{}, parts);
    // Padding may hold values that are large enough to overflow in the layers.
    return inputs.mask ? add("items.cleared", Multiply{}, {all, mask}) : all;
  }

  void add_body(const std::string& mask) {
    add("dropout", Dropout{.rate = 0});
    add_transformer_blocks(blocks_, mask, graph_);
    add("norm", blocks_.norm);
  }

  std::string add(const std::string& name, const Op& op, const std::vector<std::string>& inputs = {}) {
    return graph_.layers.emplace_back(Layer{name, op, inputs}).name;
  }

  TransformerBlocks blocks_;
  Graph graph_;
};

}  // namespace

Graph text_transformer(const TransformerPreset& preset, bool has_pairs, bool predicts_tokens) {
  return TransformerBuilder(preset).for_text(has_pairs, predicts_tokens);
}

Graph patch_transformer(const TransformerPreset& preset, const Shape& input, bool per_pixel) {
  return TransformerBuilder(preset).for_patches(input, per_pixel);
}

Graph set_transformer(const TransformerPreset& preset, const SetInputs& inputs, bool per_item) {
  return TransformerBuilder(preset).for_set(inputs, per_item);
}

}  // namespace convoy
