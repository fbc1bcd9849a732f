#pragma once

#include "graph/parameters.h"
#include "model/model_recipe.h"
#include "model_source/ingredients.h"

namespace convoy {

/// Gives `model` the weights that it starts from. Those that `found` does not give are drawn from the model's seed.
/// With `is_partial`, tensors that do not match are listed and passed over; otherwise they are an Error.
/// Puts the model's classes in the order that weights from elsewhere are likely to have for `data`.
/// Returns whether the file gave all the weights, but perhaps for a new head.
bool fill_starting_weights(Model& model, const ParameterLayout& layout, const Ingredients& found, const Schema& data,
                           HeadMismatch head_mismatch, bool is_partial);

}  // namespace convoy
