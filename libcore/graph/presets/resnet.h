#pragma once

#include <optional>

#include "graph/graph.h"

namespace convoy {

struct ResnetStage {
  int64_t blocks = 0;
  int64_t inner_channels = 0;
  int64_t channels = 0;
  int64_t stride = 1;
};

struct Resnet {
  bool has_imagenet_stem = true;  ///< A 7x7 convolution and a max-pool, each of stride 2; or else a 3x3 convolution.
  int64_t stem_channels = 64;
  bool has_bottlenecks = false;
  int64_t groups = 1;  ///< of a bottleneck's 3x3 convolution, as in ResNeXt
  std::vector<ResnetStage> stages;

  /// Appends stages that each halve the size and double the channels of the one before.
  Resnet& with_usual_stages(const std::vector<int64_t>& blocks);
};

/// The network, with torchvision's layer names. Its head's width is unset.
Graph resnet_graph(const Resnet& resnet);

/// The preset of this name, such as "resnet18", if there is one.
std::optional<Resnet> resnet_preset(const std::string& name);

}  // namespace convoy
