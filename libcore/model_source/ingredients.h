#pragma once

#include <memory>
#include <optional>
#include <string>

#include "hub/folder.h"
#include "model/model_recipe.h"
#include "model/weight_source.h"
#include "onnx/import/onnx_network.h"

namespace convoy {

/// The network and the weights that a ModelRecipe names, opened but not yet fitted to the data.
struct Ingredients {
  Graph graph;                            ///< has input shapes only if its file gave them
  std::unique_ptr<WeightSource> weights;  ///< null if all weights are to be initialised at random
  std::optional<ModelInfo> earlier;       ///< the model that the weights come from, if convoy wrote them
  /// An ONNX file that is still to be fitted. It then gives `graph`, and `weights` too if no other file does.
  /// Until then, `graph` has only inputs: the result of match_onnx_inputs().
  std::optional<OnnxFile> onnx;
  HubFiles hub_files;                                ///< not empty if `graph` began as a Hugging Face folder's
  std::optional<hub::Folder> folder;                 ///< if --model is such a folder
  std::optional<hub::FolderWeights> folder_weights;  ///< if `weights` are that folder's; they were moved from here
  bool is_preset = false;      ///< whether `graph` is a preset, which must be built again for the inputs' final shapes
  bool is_export = false;      ///< whether `graph` and `weights` come from a file that export-onnx wrote
  bool names_classes = false;  ///< whether the ONNX file names its classes; set when it is fitted
};

/// Whether a value of --model is a file or folder with weights, and not a preset or a network file.
bool brings_weights(const std::string& network);

/// Whether the model starts from given weights, and not from random ones.
inline bool starts_from_weights(const ModelRecipe& recipe) { return recipe.weights || brings_weights(recipe.network); }

/// Opens the files of --model and --init, for samples of `schema`. If both have weights, --init wins.
Ingredients gather_ingredients(const ModelRecipe& recipe, const Schema& schema);

}  // namespace convoy
