#pragma once

#include <string>

#include "base/function_ref.h"
#include "data/format/schema.h"

namespace convoy {

/// The image `pixels`, in `filled`, with each NaN replaced by the mean of the other values of its channel. That depends
/// on no other sample, so later data is treated as the training data was. Throws BadSample at `place()` if a channel
/// has no other values.
ByteView fill_missing_pixels(ByteView pixels, const Schema& schema, FunctionRef<std::string()> place, Bytes& filled);

}  // namespace convoy
