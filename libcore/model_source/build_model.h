#pragma once

#include "model/model_recipe.h"

namespace convoy {

/// Removes a classifier's last softmax or sigmoid, since the loss takes logits. Returns its name, if there was one.
std::optional<std::string> drop_last_squashing(Graph& graph);

/// The model that `recipe` describes, fitted to `data`. Weights that no file gives are drawn from the seed. An ONNX
/// file whose head may not be made anew needs no labels, and one from export-onnx is then taken just as it is.
Model build_model(const ModelRecipe& recipe, const Dataset& data, HeadMismatch head_mismatch);

}  // namespace convoy
