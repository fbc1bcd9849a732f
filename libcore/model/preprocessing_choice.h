#pragma once

#include "model/ingredients.h"
#include "model/model_recipe.h"

namespace convoy {

/// The preprocessing of a new model. The recipe comes first, then what the network and its weights need, then what
/// fits `data`. Throws Error if these cannot agree.
Preprocessing choose_preprocessing(const ModelRecipe& recipe, const Ingredients& found, const Dataset& data);

}  // namespace convoy
