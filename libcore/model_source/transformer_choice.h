#pragma once

#include "graph/parameters.h"
#include "model_source/ingredients.h"

namespace convoy {

/// If `recipe` names the preset `transformer`: builds the network that suits `data` in `found`, which is from then on
/// like that of a network file. Returns what fill_item_shift() needs.
std::vector<float> choose_transformer(const ModelRecipe& recipe, Ingredients& found, Preprocessing& fitted,
                                      const Dataset& data);

/// Sets the tensor kItemShiftName of a new model, unless `shift` is empty.
void fill_item_shift(const std::vector<float>& shift, const ParameterLayout& layout, std::span<float> weights);

}  // namespace convoy
