#pragma once

#include "model/model_recipe.h"
#include "model_source/ingredients.h"

namespace convoy {

/// Chooses a new model's preprocessing. The options in `recipe` come first, then what the network and its weights need,
/// then what fits `data`. Throws Error if they conflict.
Preprocessing choose_preprocessing(const ModelRecipe& recipe, const Ingredients& found, const Dataset& data);

}  // namespace convoy
