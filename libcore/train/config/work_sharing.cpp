#include "train/config/work_sharing.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "data/image/augmentation.h"

namespace convoy {
namespace {

void check_parts(int64_t batch_size, int parts) {
  if (batch_size >= parts) return;
  throw usage_error(
      fmt::format("with --sync average each of the {} ranks needs samples, and a batch has {}", parts, batch_size),
      "raise --batch-size, which is over all ranks");
}

void check_norms(const Program& program, int64_t batch_size, int parts) {
  for (const NormLayer& norm : program.norms) {
    if (batch_size * norm.pixels > 1) continue;
    throw usage_error(
        fmt::format("batch norm {} would have one value of each channel to take statistics of", in_quotes(norm.layer)),
        fmt::format("use a --batch-size of {} or more, or --freeze it", 2 * parts));
  }
}

void share_freely(TrainSetup& setup, SplitRequest request, const Placement& placement) {
  const auto workers_of = [&](int threads) {
    return choose_workers(threads, ceil_div(request.batch_size, request.ranks), setup.program.gradient_values);
  };
  request.workers = workers_of(placement.fewest_threads).workers;
  setup.batch_split = split_batch(setup.program, request);
  const int64_t largest_share = setup.batch_split.share_sizes(setup.batch_sizes(), setup.rank_in_batch()).back();
  setup.split = cut_micro_batches(workers_of(placement.threads), largest_share, request.micro_batch);
}

void share_by_steps(TrainSetup& setup, const SplitRequest& request, const Placement& placement) {
  setup.batch_split = split_batch(setup.program, request);
  setup.split =
      cut_micro_batches({}, setup.batch_split.share_sizes(setup.batch_sizes(), 0).back(), request.micro_batch);
  setup.split.workers = placement.threads;
}

void share_among_accelerators(TrainSetup& setup, SplitRequest request, const TrainOptions& options, int64_t own_bytes) {
  request.micro_batch = request.micro_batch.value_or(affordable_micro_batch(setup, own_bytes));
  setup.batch_split = split_batch(setup.program, request);
  // A round is one micro-batch, since a group's samples are live together anyway.
  setup.split = cut_micro_batches({}, setup.batch_split.share_sizes(setup.batch_sizes(), setup.rank_in_batch()).back(),
                                  std::nullopt);

  // Otherwise the host leads each step, since it has work between them.
  if (!setup.sums_exactly()) return;
  const bool is_augmented = parse_augmentation(options.augment.value_or("none")).any();
  setup.queue = plan_queue(setup, own_bytes, !is_augmented && options.compute.allows(Optimization::ResidentData),
                           options.compute.allows(Optimization::CudaGraph));
}

void share_by_leaves(TrainSetup& setup, SplitRequest request, const Placement& placement) {
  request.workers = placement.fewest_threads;
  setup.batch_split = split_into_leaves(setup.program, request);
  const int64_t workers = std::min<int64_t>(placement.threads, setup.batch_split.leaves_at_once);
  setup.split = {static_cast<int>(workers), 1, setup.sample_counts().back(),
                 ceil_div(setup.batch_split.leaves_at_once, workers)};
}

}  // namespace

void share_work(TrainSetup& setup, const TrainOptions& options, const Placement& placement,
                const ChosenDevice& chosen) {
  const int64_t batch_size = setup.timetable.batch_of(0).size();
  const int parts = setup.sync.kind == SyncKind::Average ? setup.rank_count : 1;
  check_parts(batch_size, parts);
  check_norms(setup.program, batch_size / parts, parts);
  const SplitRequest request{ceil_div(batch_size, parts), setup.sync.is_local() ? 1 : setup.rank_count, 1,
                             options.compute.micro_batch, options.norm_group};
  if (options.reproducible) {
    share_by_leaves(setup, request, chosen.is_accelerator() ? Placement() : placement);
  } else if (chosen.is_accelerator()) {
    share_among_accelerators(setup, request, options, chosen.own_bytes);
  } else if (setup.sync.kind == SyncKind::Hogwild) {
    share_by_steps(setup, request, placement);
  } else {
    share_freely(setup, request, placement);
  }
}

}  // namespace convoy
