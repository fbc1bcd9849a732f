#pragma once

#include "model/model.h"

// A network for text takes as many tokens as the longest sample of the data set in use. No weight depends on that
// length.

namespace convoy {

/// Prepares a network for fit_graph(), if `data` is text. Its embeddings and positions take the sizes that they leave
/// open from the tokenizer and from --max-length, and a head that is wider than the vocabulary widens the targets.
/// Throws Error if an embedding is too small.
void prepare_graph_for_text(Graph& graph, Preprocessing& preprocessing, const Dataset& data);

/// `model` with inputs of this many tokens. A model that takes no text is returned as it is.
ModelInfo with_text_length(ModelInfo model, int64_t tokens);

/// `model` for the longest text of `data`. Throws Error if only one of them is of text, if they have different
/// tokenizers, or if the network cannot take such texts.
ModelInfo fit_to_texts(ModelInfo model, const Dataset& data);

}  // namespace convoy
