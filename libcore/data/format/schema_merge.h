#pragma once

#include "data/format/block.h"
#include "data/format/shard_reader.h"

// Joining shards that were written by different commands, which may have met different classes, categories and sizes.

namespace convoy {

/// A schema that covers all `shards`, without sources. Throws Error if two shards hold different kinds of samples.
Schema merge_schemas(const std::vector<const ShardReader*>& shards);

/// How the classes and categories of `own` become those of `merged`.
Renumbering renumbering_for(const Schema& own, const Schema& merged);

Statistics renumber(Statistics statistics, const Renumbering& renumbering, const Schema& merged);

}  // namespace convoy
