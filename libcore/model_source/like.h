#pragma once

#include "base/io/file.h"
#include "data/format/schema.h"

namespace convoy {

/// What `shard --like` takes from a data set, a model or a run folder. It has no sources.
Schema read_like(const Path& path);

}  // namespace convoy
