#pragma once

#include <bit>

#include "runtime/executor.h"
#include "runtime/sync_batch_norm.h"

namespace convoy {

struct PassSettings {
  WorkSplit workers;
  int64_t micro_batch = 1000;
  int64_t norm_group = kDefaultNormGroup;
  StepContext step;
};

struct PassResults {
  std::vector<float> losses;
  std::vector<float> outputs;
  std::vector<float> gradient;  ///< the flat gradient
};

/// Runs a program's passes over `batch` on one rank. `samples_at(positions)` gives an accumulation step's Batch.
template <typename Samples>
PassResults run_passes(const Device& device, const Program& program, std::span<const float> weights, Range batch,
                       const Samples& samples_at, const PassSettings& settings) {
  const BatchSplit cut = split_batch(
      program, {{batch.size()}, program.leaf, 1, settings.workers.workers * settings.micro_batch, settings.norm_group});
  const WorkSplit split = hold_shares(settings.workers, cut, {batch.size()}, 0, Lanes::Shared, settings.micro_batch);
  ExecutionContext context(device, split, {.has_own_cores = false}, weights);
  GradientTree tree(context, program.gradient_values, std::bit_width(static_cast<uint64_t>(cut.accum_steps)) + 2, true);
  Executor executor(context, program, split, program.gradient_values > 0 ? &tree : nullptr);
  SyncBatchNorm norms(context, program, cut, 0, nullptr);
  // No kernel may count on what the gradient held before.
  for (const TensorId id : program.gradients_of({0, std::ssize(program.calls)}))
    std::fill_n(tree.nodes()[0] + program.tensors[id].place.begin, program.tensors[id].place.size(), 99.0F);
  PassResults results;
  std::vector<int64_t> starts;
  tree.start_step(cut.leaves(batch).count());
  for (int64_t accum_step = 0; accum_step < cut.accum_steps; ++accum_step) {
    const Batch share = samples_at(cut.share_of(batch, accum_step, 0));
    cut.leaves(batch).list_starts(cut.leaves_in(batch, accum_step, 0), starts);
    tree.start_accum_step(cut.leaves_in(batch, accum_step, 0));
    norms.start_accum_step(batch, accum_step);
    executor.start_accum_step(share.positions, starts, &share);
    for (size_t group = 0; group < program.groups.size(); ++group) {
      executor.run(group, settings.step);
      if (const auto& sync = program.groups[group].norm_sync) norms.sync(*sync, executor.statistics(*sync));
    }
    executor.finish_accum_step();
    for (const SampleLoss& loss : executor.losses()) results.losses.push_back(loss.sum);
    results.outputs.insert(results.outputs.end(), executor.outputs().begin(), executor.outputs().end());
  }
  results.gradient.assign(tree.nodes()[0], tree.nodes()[0] + program.gradient_values);
  return results;
}

}  // namespace convoy
