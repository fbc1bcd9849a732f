#pragma once

#include "model/model.h"

namespace convoy {

/// Warns of the first attention in a model for text that sees the tokens it is to predict, or sees padding.
void warn_of_open_attention(const ModelInfo& model);

}  // namespace convoy
