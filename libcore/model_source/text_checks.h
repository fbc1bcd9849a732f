#pragma once

#include "model/model_recipe.h"
#include "model_source/ingredients.h"

namespace convoy {

/// Throws a usage Error if the samples are text, and `network` is a preset that takes none.
void check_preset_takes_text(const std::string& network, const Schema& schema);

/// If `data` is text: throws Error for an option that means nothing for text, and for weights from another tokenizer.
void check_text_recipe(const ModelRecipe& recipe, const Ingredients& found, const Dataset& data);

}  // namespace convoy
