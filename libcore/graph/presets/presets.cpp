#include "graph/presets/presets.h"
#include "graph/presets/resnet.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "graph/presets/transformer.h"
#include "graph/presets/unet.h"

namespace convoy {
namespace {

/// Names layers by their place, as torch.nn.Sequential does.
Graph sequential(const std::vector<Op>& ops) {
  Graph graph;
  for (const Op& op : ops) graph.layers.push_back({std::to_string(graph.layers.size()), op});
  return graph;
}

Graph perceptron(const std::vector<int64_t>& widths, ActivationKind activation, const Shape& input_shape) {
  std::vector<Op> ops;
  for (const int64_t width : widths) {
    ops.emplace_back(Dense{.outputs = width});
    ops.emplace_back(Activation::usual(activation));
  }
  ops.emplace_back(Dense{});
  Graph graph = sequential(ops);
  // The flatten layer is not numbered, so the tensors have the same names for images as for rows.
  if (input_shape.size() > 1) graph.layers.insert(graph.layers.begin(), {"flatten", Flatten{}});
  return graph;
}

/// `mistake(problem)` makes the Error for a list that is wrong.
template <typename Mistake>
std::vector<int64_t> parse_widths(std::string_view list, const Mistake& mistake) {
  std::vector<int64_t> widths;
  for (const std::string_view width : split(list, ',')) {
    widths.push_back(parse_integer(trim(width)).value_or(0));
    if (widths.back() < 1) throw mistake(fmt::format("{} is not a width", in_quotes(width)));
  }
  return widths;
}

Graph unet_preset(const std::string& text, const Shape& input_shape) {
  constexpr size_t kMostLevels = 32;
  if (text == "unet") return unet_graph({32, 64, 128, 256}, input_shape);
  const auto mistake = [&](const std::string& problem) {
    return usage_error(fmt::format("--model {}: {}", printable(text), problem),
                       "write it as unet:32,64,128,256, with a width for each level");
  };
  const std::vector<int64_t> widths = parse_widths(std::string_view(text).substr(text.find(':') + 1), mistake);
  if (widths.size() > kMostLevels) throw mistake(fmt::format("it has over {} levels", kMostLevels));
  return unet_graph(widths, input_shape);
}

Graph mlp_preset(const std::string& text, const Shape& input_shape) {
  const std::vector<std::string_view> fields = split(text, ':');
  if (fields.size() == 1) return perceptron({256, 256, 256}, ActivationKind::Elu, input_shape);

  std::vector<std::string> activations = kActivationNames.all();
  activations.resize(static_cast<size_t>(ActivationKind::Clip));  // the rest do nothing without settings
  const auto mistake = [&](const std::string& problem) {
    return usage_error(fmt::format("--model {}: {}", printable(text), problem),
                       fmt::format("write it as mlp:256,128:relu; the activations are {}", list_text(activations)));
  };
  if (fields.size() > 3) throw mistake("it has too many parts");
  const std::vector<int64_t> widths = parse_widths(fields[1], mistake);
  const std::optional<ActivationKind> activation =
      fields.size() == 3 ? kActivationNames.find(fields[2]) : ActivationKind::Relu;
  if (!activation || is_one_of(*activation, ActivationKind::Clip, ActivationKind::Scale))
    throw mistake(fmt::format("{} is not an activation", in_quotes(fields[2])));
  return perceptron(widths, *activation, input_shape);
}

Graph cnn_preset() {
  const Window same{.kernel = {3, 3}, .padding = {1, 1}};
  const MaxPool halve{.window = {.kernel = {2, 2}, .stride = {2, 2}}};
  const Activation relu{.kind = ActivationKind::Relu};
  return sequential({Conv{32, same}, relu, halve, Conv{64, same}, relu, halve, Flatten{}, Dense{128}, relu, Dense{}});
}

Graph lartpc_preset() {
  const Activation elu{.kind = ActivationKind::Elu};
  std::vector<Op> ops;
  for (const auto& [channels, side] : {std::pair{10, 5}, {64, 5}, {128, 4}, {256, 4}}) {
    const Window::Pair square{side, side};
    ops.insert(ops.end(), {Conv{channels, {square}}, elu, MaxPool{.window = {square, square}}});
  }
  ops.insert(ops.end(), {Flatten{}, Dense{32}, elu, Dense{}});
  return sequential(ops);
}

}  // namespace

std::vector<std::string> preset_names() {
  return {"linear", "mlp", "cnn", "lartpc", "resnet20", "resnet18", "resnet34", "resnet50", "unet", "transformer"};
}

std::optional<Graph> preset_graph(const std::string& text, const Shape& input_shape) {
  if (text == "linear") return perceptron({}, ActivationKind::Relu, input_shape);
  if (text == "mlp" || text.starts_with("mlp:")) return mlp_preset(text, input_shape);
  if (text == "unet" || text.starts_with("unet:")) return unet_preset(text, input_shape);
  if (text == "cnn") return cnn_preset();
  if (text == "lartpc") return lartpc_preset();
  if (const std::optional<TransformerPreset> preset = parse_transformer(text))
    return input_shape.size() > 1 ? patch_transformer(*preset, input_shape, false)
                                  : text_transformer(*preset, false, false);
  const std::optional<Resnet> resnet = resnet_preset(text);
  return resnet ? std::optional(resnet_graph(*resnet)) : std::nullopt;
}

}  // namespace convoy
