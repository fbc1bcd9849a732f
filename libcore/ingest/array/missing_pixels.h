#pragma once

#include <string>

#include "base/function_ref.h"
#include "data/format/schema.h"

namespace convoy {

/// Copies the image `pixels` into `filled`, with each NaN replaced by the mean of the other values of its channel. The
/// result depends on no other sample, so later data is treated as the training data was. Throws a BadSample that names
/// `place()` if a channel has only NaNs.
ByteView fill_missing_pixels(ByteView pixels, const Schema& schema, FunctionRef<std::string()> place, Bytes& filled);

}  // namespace convoy
