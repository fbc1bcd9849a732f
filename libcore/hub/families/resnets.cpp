#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "graph/presets/resnet.h"
#include "hub/families/family.h"

namespace convoy::hub {
namespace {

/// Names the modules of a convolution and of the batch norm after it.
void name_conv_and_norm(Network& network, const std::string& conv, const std::string& norm, const std::string& module) {
  network.modules[conv] = {{network.prefix + module + ".convolution"}};
  network.modules[norm] = {{network.prefix + module + ".normalization"}};
}

std::vector<int64_t> read_depths(Settings& config, const char* key, size_t stages, const std::vector<int64_t>& usual) {
  constexpr int64_t kMostBlocks = 300;  // a Graph has room for these
  std::vector<int64_t> depths = config.sizes(key, stages, usual);
  if (std::reduce(depths.begin(), depths.end()) > kMostBlocks) throw config.unsupported(key, "up to 300 blocks");
  return depths;
}

struct TimmResnet {
  std::string_view name;
  std::array<int64_t, 4> depths;
  bool has_bottlenecks = true;
  int64_t groups = 1;
  int64_t inner_channels = 64;  ///< in the first stage
};

constexpr std::array<TimmResnet, 14> kTimmResnets{{{"resnet18", {2, 2, 2, 2}, false},
                                                   {"resnet34", {3, 4, 6, 3}, false},
                                                   {"resnet26", {2, 2, 2, 2}},
                                                   {"resnet50", {3, 4, 6, 3}},
                                                   {"resnet101", {3, 4, 23, 3}},
                                                   {"resnet152", {3, 8, 36, 3}},
                                                   {"wide_resnet50_2", {3, 4, 6, 3}, true, 1, 128},
                                                   {"wide_resnet101_2", {3, 4, 23, 3}, true, 1, 128},
                                                   {"resnext50_32x4d", {3, 4, 6, 3}, true, 32, 128},
                                                   {"resnext101_32x4d", {3, 4, 23, 3}, true, 32, 128},
                                                   {"resnext101_32x8d", {3, 4, 23, 3}, true, 32, 256},
                                                   {"resnext101_32x16d", {3, 4, 23, 3}, true, 32, 512},
                                                   {"resnext101_32x32d", {3, 4, 23, 3}, true, 32, 1024},
                                                   {"resnext101_64x4d", {3, 4, 23, 3}, true, 64, 256}}};

}  // namespace

Network describe_resnet(Settings& config, Task /*task*/) {
  constexpr int64_t kMostChannels = 1024;
  Network network{.family = "ResNet",
                  .task_class = "ResNetForImageClassification",
                  .prefix = "resnet.",
                  .processor = "ConvNext",
                  .is_transformer = false};
  const std::string type = config.word("layer_type", "bottleneck");
  if (!is_one_of(type, "basic", "bottleneck")) throw config.unsupported("layer_type", "basic and bottleneck");
  Resnet resnet{.stem_channels = config.whole("embedding_size", 64), .has_bottlenecks = type == "bottleneck"};
  const std::vector<int64_t> depths = read_depths(config, "depths", 0, {3, 4, 6, 3});
  const std::vector<int64_t> widths = config.sizes("hidden_sizes", 0, {256, 512, 1024, 2048});
  if (widths.size() != depths.size()) throw config.invalid("hidden_sizes", "as long as depths");
  const int64_t first_stride = config.flag("downsample_in_first_stage", false) ? 2 : 1;
  config.require("hidden_act", R"("relu")");
  config.require("downsample_in_bottleneck", "false");
  config.ignore("out_features out_indices stage_names");

  name_conv_and_norm(network, "conv1", "bn1", "embedder.embedder");
  for (size_t stage = 0; stage < depths.size(); ++stage) {
    resnet.stages.push_back({depths[stage], widths[stage] / 4, widths[stage], stage == 0 ? first_stride : 2});
    for (int64_t block = 0; block < depths[stage]; ++block) {
      const std::string ours = fmt::format("layer{}.{}.", stage + 1, block);
      const std::string theirs = fmt::format("encoder.stages.{}.layers.{}.", stage, block);
      for (int i = 1; i <= 3; ++i) {
        name_conv_and_norm(network, fmt::format("{}conv{}", ours, i), fmt::format("{}bn{}", ours, i),
                           fmt::format("{}layer.{}", theirs, i - 1));
      }
      name_conv_and_norm(network, ours + "downsample.0", ours + "downsample.1", theirs + "shortcut");
    }
  }
  network.modules["fc"] = {{"classifier.1"}};
  network.graph = resnet_graph(resnet);
  network.graph.input_shape() = {config.whole("num_channels", 3, 1, kMostChannels), 224, 224};
  return network;
}

std::optional<Network> describe_timm_resnet(const std::string& name, Settings& config, Settings& arguments) {
  const auto* const known = std::ranges::find(kTimmResnets, name, &TimmResnet::name);
  if (known == kTimmResnets.end()) return std::nullopt;
  Resnet resnet{.has_bottlenecks = known->has_bottlenecks, .groups = known->groups};
  resnet.with_usual_stages(read_depths(arguments, "layers", 4, {known->depths.begin(), known->depths.end()}));
  for (size_t i = 0; i < resnet.stages.size(); ++i) resnet.stages[i].inner_channels = known->inner_channels << i;
  arguments.require("drop_rate", "0");
  for (Settings* settings : {&config, &arguments}) settings->require("global_pool", R"("avg")");

  Network network{.family = "timm's " + name, .graph = resnet_graph(resnet), .is_transformer = false};
  network.graph.input_shape() = timm_input_shape(config, arguments);
  for (const Layer& layer : network.graph.layers) network.modules[layer.name] = {{layer.name}};
  return network;
}

}  // namespace convoy::hub
