#pragma once

#include "comm/communicator.h"
#include "data/dataset.h"
#include "model/model.h"

// Gives every rank the same inputs. These collectives fail on all ranks together.

namespace convoy {

/// Collective. Opens the shards on every rank, and checks that all ranks have the same data. Only rank 0 reads a pipe,
/// and it sends the other ranks a copy.
Dataset open_dataset_everywhere(Communicator& ranks, const std::vector<Path>& paths);

/// Collective. Copies rank 0's model to every rank.
void broadcast_model(Communicator& ranks, Model& model);

}  // namespace convoy
