#pragma once

#include "model/model_recipe.h"
#include "onnx/import/onnx_network.h"

// Fits the fields of a data set and a network to each other.

namespace convoy {

/// The moments of all the channels together.
Moments moments_of_all(const DatasetInput& data);

/// Whether every value is 0 or 1.
bool is_binary(const Moments& values);

/// The names by which a network file may read the data: those of its inputs, and of their categorical columns.
std::vector<std::string> offered_inputs(const Schema& schema);

/// Leaves out of `fitted` the inputs that `graph` does not read, and marks the columns that it embeds.
void keep_inputs_of(const Graph& graph, Preprocessing& fitted, const Dataset& data);

/// Takes the scaling off the inputs that `graph` reads as indices or as masks, and gives each embedding that lacks it
/// the number of its categories.
void fit_embeddings_and_masks(Graph& graph, Preprocessing& fitted, const Dataset& data);

/// Takes the scaling off `inputs`, which are those of `graph`. Throws Error if the data has values that they cannot
/// take.
void leave_inputs_unscaled(const std::vector<UnscaledInput>& inputs, const Graph& graph, Preprocessing& fitted,
                           const Dataset& data);

/// For a model that slides a window: sets the extent of the inputs that are cut into patches. That is `wanted`
/// (--patch), or else the extent of the shape that the network `needs`, or else the data's, unless that is mixed or too
/// large.
void choose_patch(Preprocessing& fitted, const std::optional<Shape>& wanted, const Shape& needs, const Dataset& data);

/// For --target input: makes the network's first input its targets. Call it once that input's encoding is final.
void take_input_as_targets(Preprocessing& fitted);

}  // namespace convoy
