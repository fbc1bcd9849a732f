#pragma once

#include "model/input_scaling.h"
#include "model_source/ingredients.h"

namespace convoy {

/// Sets the ranges of a new model, whose preprocessing is otherwise chosen. A scaling that was inherited or stated is
/// converted to the scale of `data` where that is certain. Otherwise another scale is an Error, without --any-scale.
void settle_scale(Preprocessing& fitted, const ScalingOptions& options, const Ingredients& found, const Dataset& data);

}  // namespace convoy
