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

void check_norms(const Plan& plan, int64_t batch_size, int parts) {
  for (const NormLayer& norm : plan.norms) {
    if (batch_size * norm.pixels > 1) continue;
    throw usage_error(
        fmt::format("batch norm {} would have one value of each channel to take statistics of", in_quotes(norm.layer)),
        fmt::format("use a --batch-size of {} or more, or --freeze it", 2 * parts));
  }
}

void share_freely(TrainingPlan& plan, SplitRequest request, const Placement& placement) {
  const auto workers_of = [&](int threads) {
    return choose_workers(threads, ceil_div(request.batch_size, request.ranks), plan.plan.gradient_values);
  };
  request.workers = workers_of(placement.fewest_threads).workers;
  plan.rounds = split_batch(plan.plan, request);
  const int64_t largest_share = plan.rounds.share_sizes(plan.batch_sizes(), plan.rank_in_batch()).back();
  plan.split = cut_micro_batches(workers_of(placement.threads), largest_share, request.micro_batch);
}

void share_by_steps(TrainingPlan& plan, const SplitRequest& request, const Placement& placement) {
  plan.rounds = split_batch(plan.plan, request);
  plan.split = cut_micro_batches({}, plan.rounds.share_sizes(plan.batch_sizes(), 0).back(), request.micro_batch);
  plan.split.workers = placement.threads;
}

void share_among_accelerators(TrainingPlan& plan, SplitRequest request, const TrainOptions& options,
                              int64_t own_bytes) {
  request.micro_batch = request.micro_batch.value_or(affordable_micro_batch(plan, own_bytes));
  plan.rounds = split_batch(plan.plan, request);
  // A round is one micro-batch, since a group's samples are live together anyway.
  plan.split =
      cut_micro_batches({}, plan.rounds.share_sizes(plan.batch_sizes(), plan.rank_in_batch()).back(), std::nullopt);

  // Otherwise the host leads each step, since it has work between them.
  if (!plan.sums_exactly()) return;
  const bool is_augmented = parse_augmentation(options.augment.value_or("none")).any();
  plan.queue = plan_queue(plan, own_bytes, !is_augmented && options.compute.allows(Optimization::ResidentData),
                          options.compute.allows(Optimization::CudaGraph));
}

void share_by_leaves(TrainingPlan& plan, SplitRequest request, const Placement& placement) {
  request.workers = placement.fewest_threads;
  plan.rounds = split_into_leaves(plan.plan, request);
  const int64_t workers = std::min<int64_t>(placement.threads, plan.rounds.leaves_per_round);
  plan.split = {static_cast<int>(workers), 1, plan.sample_counts().back(),
                ceil_div(plan.rounds.leaves_per_round, workers)};
}

}  // namespace

void share_work(TrainingPlan& plan, const TrainOptions& options, const Placement& placement,
                const ChosenDevice& chosen) {
  const int64_t batch_size = plan.timetable.batch_of(0).size();
  const int parts = plan.sync.kind == SyncKind::Average ? plan.rank_count : 1;
  check_parts(batch_size, parts);
  check_norms(plan.plan, batch_size / parts, parts);
  const SplitRequest request{ceil_div(batch_size, parts), plan.sync.is_local() ? 1 : plan.rank_count, 1,
                             options.compute.micro_batch, options.norm_group};
  if (options.reproducible) {
    share_by_leaves(plan, request, chosen.is_accelerator() ? Placement() : placement);
  } else if (chosen.is_accelerator()) {
    share_among_accelerators(plan, request, options, chosen.own_bytes);
  } else if (plan.sync.kind == SyncKind::Hogwild) {
    share_by_steps(plan, request, placement);
  } else {
    share_freely(plan, request, placement);
  }
}

}  // namespace convoy
