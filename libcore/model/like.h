#pragma once

#include "base/file.h"
#include "data/schema.h"

namespace convoy {

/// What `shard --like` takes from a data set, a model or a run folder. It has no sources.
Schema read_like(const Path& path);

}  // namespace convoy
