#pragma once

#include "ingest/shard_options.h"

namespace convoy {

/// Takes the tokenizer, the columns and the length from --like, where no option gives them. Afterwards, `tokenizer` is
/// set if and only if the inputs are text. Throws a usage Error if the options for text do not go together.
void settle_text_options(ShardOptions& options);

}  // namespace convoy
