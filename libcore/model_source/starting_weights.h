#pragma once

#include "graph/parameters.h"
#include "model/model_recipe.h"
#include "model_source/ingredients.h"

namespace convoy {

/// Sets the starting weights of `model`. Tensors that `found` does not give are initialised from the model's seed.
/// Tensors that do not match throw Error, or with `is_partial` are listed in a note and skipped. If the weights do not
/// name their classes, the model's classes are put in the order that the weights probably have (see class_order.h).
/// Returns whether the file gave all the weights, apart from a new head.
bool fill_starting_weights(Model& model, const ParameterLayout& layout, const Ingredients& found, const Schema& data,
                           HeadMismatch head_mismatch, bool is_partial);

}  // namespace convoy
