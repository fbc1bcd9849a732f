#pragma once

#include "model/model_recipe.h"

namespace convoy {

/// Removes a classifier's last softmax or sigmoid, since the loss takes logits. Returns its name, if there was one.
std::optional<std::string> drop_final_activation(Graph& graph);

/// Builds the model that `given` describes, fitted to `data`. Weights that no file gives are initialised from the
/// seed. With HeadMismatch::Refuse, an ONNX model or a Hugging Face folder needs no labels in `data`, and a file from
/// export-onnx is taken unchanged.
Model build_model(const ModelRecipe& given, const Dataset& data, HeadMismatch head_mismatch);

}  // namespace convoy
