#include "graph/presets/presets.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "graph/presets/unet.h"

namespace convoy {
namespace {

enum class BlockKind : uint8_t { Basic, Bottleneck };
enum class Stem : uint8_t { SmallImages, ImageNet };

class ResnetBuilder {
 public:
  Graph build(Stem stem, BlockKind kind, const std::vector<int>& blocks_in_stages) && {
    int64_t width = stem == Stem::ImageNet ? 64 : 16;
    conv_and_norm("conv1", "bn1", width, stem == Stem::ImageNet ? 7 : 3, stem == Stem::ImageNet ? 2 : 1);
    add("relu", Activation{});
    if (stem == Stem::ImageNet)
      add("maxpool", MaxPool{.window = {.kernel = {3, 3}, .stride = {2, 2}, .padding = {1, 1}}});
    for (size_t stage = 0; stage < blocks_in_stages.size(); ++stage, width *= 2) {
      for (int block = 0; block < blocks_in_stages[stage]; ++block)
        add_block(fmt::format("layer{}.{}.", stage + 1, block), kind, width, stage > 0 && block == 0 ? 2 : 1);
    }
    add("avgpool", AvgPool{.window = {.form = WindowForm::Whole}});
    add("flatten", Flatten{});
    add("fc", Dense{});
    return std::move(graph_);
  }

 private:
  void add(const std::string& name, const Op& op, const std::vector<std::string>& inputs = {}) {
    graph_.layers.push_back({name, op, inputs});
  }

  std::string last() const { return graph_.layers.back().name; }

  void conv_and_norm(const std::string& conv, const std::string& norm, int64_t channels, int64_t kernel, int64_t stride,
                     const std::vector<std::string>& inputs = {}) {
    const Window window{.kernel = {kernel, kernel}, .stride = {stride, stride}, .padding = {kernel / 2, kernel / 2}};
    add(conv, Conv{.channels = channels, .window = window, .bias = false, .he_init = true}, inputs);
    add(norm, BatchNorm{});
    channels_ = channels;
  }

  void add_block(const std::string& prefix, BlockKind kind, int64_t width, int64_t stride) {
    std::string shortcut = last();
    const int64_t input_channels = channels_;
    const bool is_basic = kind == BlockKind::Basic;
    conv_and_norm(prefix + "conv1", prefix + "bn1", width, is_basic ? 3 : 1, is_basic ? stride : 1);
    add(prefix + "relu1", Activation{});
    conv_and_norm(prefix + "conv2", prefix + "bn2", width, 3, is_basic ? 1 : stride);
    if (!is_basic) {
      add(prefix + "relu2", Activation{});
      conv_and_norm(prefix + "conv3", prefix + "bn3", 4 * width, 1, 1);
    }
    const std::string residual = last();
    if (stride > 1 || channels_ != input_channels) {
      conv_and_norm(prefix + "downsample.0", prefix + "downsample.1", channels_, 1, stride, {shortcut});
      shortcut = last();
    }
    add(prefix + "add", Add{}, {residual, shortcut});
    add(prefix + "relu", Activation{});
  }

  Graph graph_;
  int64_t channels_ = 0;
};

/// The residual network of this name, such as "resnet18", with torchvision's layer names; nothing if there is none.
std::optional<Graph> resnet_graph(const std::string& name) {
  if (name == "resnet20") return ResnetBuilder().build(Stem::SmallImages, BlockKind::Basic, {3, 3, 3});
  if (name == "resnet18") return ResnetBuilder().build(Stem::ImageNet, BlockKind::Basic, {2, 2, 2, 2});
  if (name == "resnet34") return ResnetBuilder().build(Stem::ImageNet, BlockKind::Basic, {3, 4, 6, 3});
  if (name == "resnet50") return ResnetBuilder().build(Stem::ImageNet, BlockKind::Bottleneck, {3, 4, 6, 3});
  return std::nullopt;
}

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
  return {"linear", "mlp", "cnn", "lartpc", "resnet20", "resnet18", "resnet34", "resnet50", "unet"};
}

std::optional<Graph> preset_graph(const std::string& text, const Shape& input_shape) {
  if (text == "linear") return perceptron({}, ActivationKind::Relu, input_shape);
  if (text == "mlp" || text.starts_with("mlp:")) return mlp_preset(text, input_shape);
  if (text == "unet" || text.starts_with("unet:")) return unet_preset(text, input_shape);
  if (text == "cnn") return cnn_preset();
  if (text == "lartpc") return lartpc_preset();
  return resnet_graph(text);
}

}  // namespace convoy
