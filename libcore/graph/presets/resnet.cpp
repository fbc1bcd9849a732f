#include "graph/presets/resnet.h"

#include <fmt/format.h>

namespace convoy {
namespace {

class ResnetBuilder {
 public:
  Graph build(const Resnet& resnet) && {
    const bool is_large = resnet.has_imagenet_stem;
    conv_and_norm("conv1", "bn1", convolution(resnet.stem_channels, is_large ? 7 : 3, is_large ? 2 : 1));
    add("relu", Activation{});
    if (is_large) add("maxpool", MaxPool{.window = {.kernel = {3, 3}, .stride = {2, 2}, .padding = {1, 1}}});
    for (size_t i = 0; i < resnet.stages.size(); ++i) {
      const ResnetStage& stage = resnet.stages[i];
      for (int64_t block = 0; block < stage.blocks; ++block)
        add_block(fmt::format("layer{}.{}.", i + 1, block), resnet, stage, block == 0 ? stage.stride : 1);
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

  static Conv convolution(int64_t channels, int64_t kernel, int64_t stride, int64_t groups = 1) {
    const Window window{.kernel = {kernel, kernel}, .stride = {stride, stride}, .padding = {kernel / 2, kernel / 2}};
    return {.channels = channels, .window = window, .bias = false, .groups = groups, .he_init = true};
  }

  void conv_and_norm(const std::string& conv, const std::string& norm, const Conv& op,
                     const std::vector<std::string>& inputs = {}) {
    add(conv, op, inputs);
    add(norm, BatchNorm{});
    channels_ = op.channels;
  }

  void add_block(const std::string& prefix, const Resnet& resnet, const ResnetStage& stage, int64_t stride) {
    std::string shortcut = last();
    const int64_t input_channels = channels_;
    const std::vector<Conv> convolutions =
        resnet.has_bottlenecks ? std::vector{convolution(stage.inner_channels, 1, 1),
                                             convolution(stage.inner_channels, 3, stride, resnet.groups),
                                             convolution(stage.channels, 1, 1)}
                               : std::vector{convolution(stage.channels, 3, stride), convolution(stage.channels, 3, 1)};
    for (size_t i = 1; i <= convolutions.size(); ++i) {
      conv_and_norm(fmt::format("{}conv{}", prefix, i), fmt::format("{}bn{}", prefix, i), convolutions[i - 1]);
      if (i < convolutions.size()) add(fmt::format("{}relu{}", prefix, i), Activation{});
    }
    const std::string residual = last();
    if (stride > 1 || channels_ != input_channels) {
      conv_and_norm(prefix + "downsample.0", prefix + "downsample.1", convolution(channels_, 1, stride), {shortcut});
      shortcut = last();
    }
    add(prefix + "add", Add{}, {residual, shortcut});
    add(prefix + "relu", Activation{});
  }

  Graph graph_;
  int64_t channels_ = 0;
};

}  // namespace

Resnet& Resnet::with_usual_stages(const std::vector<int64_t>& blocks) {
  for (size_t i = 0; i < blocks.size(); ++i) {
    const int64_t inner = stem_channels << i;
    stages.push_back({blocks[i], inner, has_bottlenecks ? 4 * inner : inner, i == 0 ? 1 : 2});
  }
  return *this;
}

Graph resnet_graph(const Resnet& resnet) { return ResnetBuilder().build(resnet); }

std::optional<Resnet> resnet_preset(const std::string& name) {
  if (name == "resnet20") return Resnet{.has_imagenet_stem = false, .stem_channels = 16}.with_usual_stages({3, 3, 3});
  if (name == "resnet18") return Resnet{}.with_usual_stages({2, 2, 2, 2});
  if (name == "resnet34") return Resnet{}.with_usual_stages({3, 4, 6, 3});
  if (name == "resnet50") return Resnet{.has_bottlenecks = true}.with_usual_stages({3, 4, 6, 3});
  return std::nullopt;
}

}  // namespace convoy
