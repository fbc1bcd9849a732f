#pragma once

#include "model/input_options.h"
#include "model/model_recipe.h"
#include "model_source/ingredients.h"

namespace convoy {

/// Chooses a new model's preprocessing. The options in `recipe` come first, then what the network and its weights need,
/// then what fits `data`. Throws Error if they conflict.
Preprocessing choose_preprocessing(const ModelRecipe& recipe, const Ingredients& found, const Dataset& data);

/// Sets `fitted.ranges`, once the rest of a new model's preprocessing is chosen. A scaling that came from earlier
/// weights or from the options is converted to the scale of `data`, if the conversion is certain. Any other difference
/// of scale throws Error, unless --any-scale is set.
void settle_scale(Preprocessing& fitted, const ScalingOptions& options, const Ingredients& found, const Dataset& data);

}  // namespace convoy
