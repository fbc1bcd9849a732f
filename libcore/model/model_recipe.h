#pragma once

#include <optional>
#include <string>

#include "data/dataset.h"
#include "model/image_input.h"
#include "model/input_scaling.h"
#include "model/model.h"

namespace convoy {

/// The options that choose a model.
struct ModelRecipe {
  std::string network;  ///< a preset, a .txtpb or .onnx file, or a convoy model
  std::optional<Path> weights;
  bool is_partial = false;  ///< whether the weights may match only some of the network's
  ScalingOptions scaling;
  ImageOptions images;
  std::optional<LossKind> loss;
  uint64_t seed = 0;
  bool is_for_planning = false;  ///< the weights may then be left out, so that the model need not fit in memory
};

enum class HeadMismatch : uint8_t {
  Refuse,
  MakeAnew,  ///< draw new weights for a last layer that was trained for other targets
};

}  // namespace convoy
