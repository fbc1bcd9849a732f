#pragma once

#include <optional>
#include <string>

#include "data/dataset.h"
#include "model/input_options.h"
#include "model/model.h"

namespace convoy {

/// The values of --target.
enum class TargetChoice : uint8_t { Input };
constexpr EnumNames<TargetChoice, 1> kTargetChoiceNames{{"input"}};

/// The options that choose a model.
struct ModelRecipe {
  std::string network;  ///< a preset, a .txtpb or .onnx file, a convoy model, or a Hugging Face folder
  std::optional<Path> weights;
  bool is_partial = false;  ///< --init-partial: `weights` may match only some of the network's tensors
  ScalingOptions scaling;
  ImageOptions images;
  std::optional<Shape> patch;  ///< one size for all axes, or one for each
  std::optional<TargetChoice> target;
  std::optional<LossKind> loss;
  uint64_t seed = 0;
  /// For --dry-run: build_model() may leave the weights out, so that the model need not fit in memory.
  bool is_for_planning = false;
  /// For `eval --layer`: the layers after this one are never run, so a Hugging Face folder need not have their weights.
  std::optional<std::string> last_layer;
};

/// What to do if the given weights have a head (last layer) that was trained for other targets.
enum class HeadMismatch : uint8_t {
  Refuse,
  Reinitialize,  ///< give the head new random weights
};

}  // namespace convoy
