#pragma once

#include "model/input_scaling.h"
#include "model_source/ingredients.h"

namespace convoy {

/// Sets `fitted.ranges`, once the rest of a new model's preprocessing is chosen. A scaling that came from earlier
/// weights or from the options is converted to the scale of `data`, if the conversion is certain. Any other difference
/// of scale throws Error, unless --any-scale is set.
void settle_scale(Preprocessing& fitted, const ScalingOptions& options, const Ingredients& found, const Dataset& data);

}  // namespace convoy
