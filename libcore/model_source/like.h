#pragma once

#include "base/io/file.h"
#include "data/format/schema.h"

namespace convoy {

/// The schema that `shard --like` takes from a data set, a model or a run folder. Its `sources` are empty.
Schema read_like(const Path& path);

}  // namespace convoy
