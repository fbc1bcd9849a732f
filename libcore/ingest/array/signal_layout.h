#pragma once

#include <optional>

#include "ingest/array/array_reader.h"
#include "ingest/shard_options.h"

namespace convoy {

/// For an array of three axes: Nlc or Ncl if one axis looks like one of features, and nothing if the samples look like
/// grey images. It goes by the shape, the type and the first values, and consumes none.
std::optional<Layout> signal_layout(ArrayReader& array);

}  // namespace convoy
