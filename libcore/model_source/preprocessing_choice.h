#pragma once

#include "model/model_recipe.h"
#include "model_source/ingredients.h"

namespace convoy {

/// The preprocessing of a new model. The recipe comes first, then what the network and its weights need, then what
/// fits `data`. Throws Error if these cannot agree.
Preprocessing choose_preprocessing(const ModelRecipe& recipe, const Ingredients& found, const Dataset& data);

}  // namespace convoy
