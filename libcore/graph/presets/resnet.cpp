#include "graph/presets/resnet.h"

#include <fmt/format.h>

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

}  // namespace

std::optional<Graph> resnet_graph(const std::string& name) {
  if (name == "resnet20") return ResnetBuilder().build(Stem::SmallImages, BlockKind::Basic, {3, 3, 3});
  if (name == "resnet18") return ResnetBuilder().build(Stem::ImageNet, BlockKind::Basic, {2, 2, 2, 2});
  if (name == "resnet34") return ResnetBuilder().build(Stem::ImageNet, BlockKind::Basic, {3, 4, 6, 3});
  if (name == "resnet50") return ResnetBuilder().build(Stem::ImageNet, BlockKind::Bottleneck, {3, 4, 6, 3});
  return std::nullopt;
}

}  // namespace convoy
