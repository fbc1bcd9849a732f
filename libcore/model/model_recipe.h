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

/// Removes a classifier's last softmax or sigmoid, since the loss takes logits. Returns its name, if there was one.
std::optional<std::string> drop_last_squashing(Graph& graph);

/// The model that `recipe` describes, fitted to `data`. Weights that no file gives are drawn from the seed. An ONNX
/// file whose head may not be made anew needs no labels, and one from export-onnx is then taken just as it is.
Model build_model(const ModelRecipe& recipe, const Dataset& data, HeadMismatch head_mismatch);

}  // namespace convoy
