#pragma once

#include "comm/communicator.h"
#include "data/dataset.h"
#include "model/model.h"

// Getting every rank the same inputs. The collectives here fail on all ranks together.

namespace convoy {

/// Collective. Every rank opens the shards, and they must be the same ones. Only rank 0 reads a pipe.
Dataset open_dataset_everywhere(Communicator& ranks, const std::vector<Path>& paths);

/// Collective. Gives every rank rank 0's model.
void broadcast_model(Communicator& ranks, Model& model);

}  // namespace convoy
