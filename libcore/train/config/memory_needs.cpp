#include "train/config/memory_needs.h"

#include <algorithm>

#include "comm/allreduce/tree_allreduce.h"

namespace convoy {
namespace {

/// The most that any rank keeps. That is seldom rank 0, whose leaves make the fewest nodes.
int64_t most_gradients(const TrainSetup& setup) {
  int64_t most = 1;
  for (int rank = 0; rank < setup.batch_split.ranks; ++rank)
    most = std::max(most, setup.gradients(rank, setup.is_reproducible()));
  return most;
}

int64_t exchange_bytes(const TrainSetup& setup) {
  const int64_t values = setup.program.gradient_values;
  // When the host drives a GPU's steps, the gradient is staged in host memory.
  const int64_t staging = setup.is_on_host || setup.queue ? 0 : most_gradients(setup);
  // A chunk is in the rank's trays, in the other ranks', and in scratch memory.
  const int64_t chunks = setup.rank_count > 1 && setup.is_reproducible() ? 4 * most_gradients(setup) : 0;
  return 4 * ((setup.strategy.extra_arrays(setup) + staging) * values +
              chunks * TreeAllreduce::chunk_values(values, setup.rank_count, setup.sync.spans_hosts));
}

int64_t table_bytes(const TrainSetup& setup) {
  if (!setup.queue) return 0;
  return 4 * setup.queue->table_rows(setup.data.samples()) *
         (setup.encoder.input_values() + setup.encoder.target_values());
}

}  // namespace

int64_t workers_bytes(const TrainSetup& setup) {
  const WorkSplit step = setup.step_split();
  return setup.split.workers / step.workers * worker_memory_bytes(setup.program, step, most_gradients(setup));
}

int64_t device_bytes(const TrainSetup& setup) {
  const int64_t optimizer = setup.state_bytes() - 4 * setup.weight_values;
  return 4 * setup.weight_values + optimizer / (setup.divides_update ? setup.rank_count : 1) + workers_bytes(setup) +
         table_bytes(setup) + (setup.validation ? setup.validation->device_bytes() : 0);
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
  const int64_t slots =
      ceil_div(setup.timetable.batch_of(0).size(), setup.strategy.assigns_whole_steps() ? 1 : setup.rank_count);
  const int64_t loaders =
      setup.split.workers / step.workers *
      Loader::memory_bytes(setup.data, setup.encoder, step.samples_at_once(), setup.is_on_host, slots);
  return copies + lanes_rows + pinned_table + exchange_bytes(setup) + loaders +
         (setup.validation ? setup.validation->host_bytes() : 0);
}

}  // namespace convoy
