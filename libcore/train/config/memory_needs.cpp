#include "train/config/memory_needs.h"

#include <algorithm>

#include "base/parallel/sum_tree.h"
#include "comm/allreduce/tree_allreduce.h"

namespace convoy {
namespace {

/// The arrays as long as the gradient that a strategy adds, with those of saving.
int64_t strategy_arrays(const TrainingPlan& plan) {
  const int64_t optimizer = plan.optimizer_arrays();
  const int64_t staging = plan.is_on_host || plan.queue ? 0 : 1;
  const int64_t lossy = plan.sync.compression.is_lossy() ? 1 : 0;
  switch (plan.sync.kind) {
    case SyncKind::Average: return 5 + (plan.sync.outer.momentum > 0 ? 2 : 0) + lossy + optimizer + staging;
    case SyncKind::Async: return plan.rank_count > 1 ? 4 + optimizer : 0;
    case SyncKind::Hogwild: return plan.split.workers * optimizer;
    default: return 2 * lossy + staging;
  }
}

int64_t exchange_bytes(const TrainingPlan& plan) {
  if (!plan.is_reproducible()) return 4 * strategy_arrays(plan) * plan.plan.gradient_values;
  if (plan.rank_count == 1) return 0;
  int64_t most = 0;
  for (const int64_t batch_size : plan.batch_sizes()) {
    int64_t nodes = 0;
    for (int rank = 0; rank < plan.rank_count; ++rank)
      nodes += std::ssize(tree_nodes(plan.rounds.leaves_of({0, batch_size}, rank)));
    most = std::max(most, nodes);
  }
  return TreeAllreduce::memory_bytes(plan.rank_count, most, plan.plan.gradient_values);
}

int64_t table_bytes(const TrainingPlan& plan) {
  if (!plan.queue) return 0;
  return 4 * plan.queue->table_rows(plan.data.samples()) * (plan.encoder.input_values() + plan.encoder.target_values());
}

}  // namespace

/// With leaves, that of the rank with the most gradients, which is seldom rank 0: its leaves make the fewest nodes.
int64_t workers_bytes(const TrainingPlan& plan) {
  int64_t gradients = plan.gradients();
  for (int rank = 0; rank < plan.rank_count && plan.is_reproducible(); ++rank)
    gradients = std::max(gradients, plan.leaf_gradients(rank));
  return worker_memory_bytes(plan.plan, plan.split, gradients);
}

int64_t device_bytes(const TrainingPlan& plan) {
  return plan.state_bytes() + workers_bytes(plan) + table_bytes(plan) +
         (plan.validation ? plan.validation->device_bytes() : 0);
}

int64_t host_bytes(const TrainingPlan& plan) {
  // An accelerator's state has a copy for saving, and so have rows that lie by input, with one more for turning them.
  const int64_t rows = 4 * (plan.plan.state_values() - plan.plan.gradient_values);
  const int64_t copies = (plan.is_on_host && rows == 0 ? 0 : plan.state_bytes()) + rows;
  const int64_t lanes_rows = plan.sync.kind == SyncKind::Hogwild && rows > 0
                                 ? plan.split.workers * (plan.state_bytes() - 4 * plan.weight_values)
                                 : 0;
  const int64_t pinned_table = plan.queue && !plan.queue->is_resident ? table_bytes(plan) : 0;
  const WorkSplit step = plan.step_split();
  const int64_t loaders = plan.split.workers / step.workers *
                          Loader::memory_bytes(plan.data, plan.encoder, step.largest_round(), plan.is_on_host);
  return copies + lanes_rows + pinned_table + exchange_bytes(plan) + loaders +
         (plan.validation ? plan.validation->host_bytes() : 0);
}

}  // namespace convoy
