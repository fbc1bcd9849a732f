#pragma once

#include "graph/parameters.h"
#include "model/model_recipe.h"
#include "model_source/ingredients.h"

// The steps of build_model() for a network that comes from a Hugging Face folder, directly or through a convoy model.

namespace convoy {

/// Opens the folder for the task that `schema` sets. With --init, only its settings are read.
void take_hub_folder(const ModelRecipe& recipe, const Schema& schema, Ingredients& found);

/// Throws Error unless `data` has the input that the network takes, from its own tokenizer, and targets that it can
/// have.
void check_hub_data(const ModelRecipe& recipe, const Ingredients& found, const Dataset& data);

/// `recipe` with the folder's scaling of images, unless the options or the model of --init give one.
ModelRecipe with_folder_scaling(ModelRecipe recipe, const Ingredients& found);

/// Sets the model's targets and their scaling: those of the folder's head if it fits the data, and otherwise the
/// data's. Returns whether that head is kept.
bool choose_hub_targets(Preprocessing& fitted, const ModelRecipe& recipe, const Ingredients& found, const Dataset& data,
                        HeadMismatch head_mismatch);

/// Reads the folder's weights, and draws those of the head that it does not give. With HeadMismatch::Refuse, only the
/// layers after `recipe.last_layer` may be drawn.
void fill_from_folder(Model& model, const ParameterLayout& layout, const ModelRecipe& recipe, const Ingredients& found,
                      bool keeps_head, HeadMismatch head_mismatch);

/// Whether `recipe` starts from the weights of a transformer that came from a folder. False if its files are
/// unreadable.
bool starts_from_hub_transformer(const ModelRecipe& recipe);

}  // namespace convoy
