#pragma once

#include "base/io/file.h"
#include "data/format/schema.h"
#include "data/text/tokenizer.h"

namespace convoy {

/// The schema that `shard --like` takes from a data set, a model or a run folder. Its `sources` are empty.
Schema read_like(const Path& path);

/// The tokenizer in a Hugging Face folder or a tokenizer.json, or the one that a convoy model, run or data set keeps.
TokenizerFiles read_any_tokenizer(const Path& path);

}  // namespace convoy
