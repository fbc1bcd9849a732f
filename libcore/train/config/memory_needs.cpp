#include "train/config/memory_needs.h"

#include <algorithm>

#include "base/parallel/sum_tree.h"
#include "comm/allreduce/tree_allreduce.h"

namespace convoy {
namespace {

int64_t exchange_bytes(const TrainSetup& setup) {
  // When the host drives a GPU's steps, the gradient is staged in host memory.
  const int64_t staging = setup.is_on_host || setup.queue ? 0 : 1;
  if (!setup.is_reproducible())
    return 4 * (setup.strategy.extra_arrays(setup) + staging) * setup.program.gradient_values;
  if (setup.rank_count == 1) return 0;
  int64_t most = 0;
  for (const int64_t batch_size : setup.batch_sizes()) {
    int64_t nodes = 0;
    for (int rank = 0; rank < setup.rank_count; ++rank)
      nodes += std::ssize(tree_nodes(setup.batch_split.leaves_of({0, batch_size}, rank)));
    most = std::max(most, nodes);
  }
  return TreeAllreduce::memory_bytes(setup.rank_count, most, setup.program.gradient_values);
}

int64_t table_bytes(const TrainSetup& setup) {
  if (!setup.queue) return 0;
  return 4 * setup.queue->table_rows(setup.data.samples()) *
         (setup.encoder.input_values() + setup.encoder.target_values());
}

}  // namespace

/// With leaves, counts the rank with the most gradients. That is seldom rank 0, whose leaves make the fewest nodes.
int64_t workers_bytes(const TrainSetup& setup) {
  int64_t gradients = setup.gradients();
  for (int rank = 0; rank < setup.rank_count && setup.is_reproducible(); ++rank)
    gradients = std::max(gradients, setup.leaf_gradients(rank));
  return worker_memory_bytes(setup.program, setup.split, gradients);
}

int64_t device_bytes(const TrainSetup& setup) {
  return setup.state_bytes() + workers_bytes(setup) + table_bytes(setup) +
         (setup.validation ? setup.validation->device_bytes() : 0);
}

int64_t host_bytes(const TrainSetup& setup) {
  // Saving copies the state if it is on an accelerator or has RowLayout::ByInput. Transposing needs one more copy.
  const int64_t rows = 4 * (setup.program.state_values() - setup.program.gradient_values);
  const int64_t copies = (setup.is_on_host && rows == 0 ? 0 : setup.state_bytes()) + rows;
  const int64_t lanes_rows = setup.strategy.parallelism == Parallelism::StepPerThread && rows > 0
                                 ? setup.split.workers * (setup.state_bytes() - 4 * setup.weight_values)
                                 : 0;
  const int64_t pinned_table = setup.queue && !setup.queue->is_resident ? table_bytes(setup) : 0;
  const WorkSplit step = setup.step_split();
  const int64_t loaders = setup.split.workers / step.workers *
                          Loader::memory_bytes(setup.data, setup.encoder, step.samples_at_once(), setup.is_on_host);
  return copies + lanes_rows + pinned_table + exchange_bytes(setup) + loaders +
         (setup.validation ? setup.validation->host_bytes() : 0);
}

}  // namespace convoy
