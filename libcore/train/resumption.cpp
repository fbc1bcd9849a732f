#include "train/resumption.h"

#include <fmt/format.h>

#include "base/console.h"
#include "base/text.h"
#include "comm/collectives.h"
#include "comm/together.h"

namespace convoy {
namespace {

Start read_start(const Path& checkpoint, const RunIdentity& identity, const TrainingPlan& plan, Model& model) {
  const SafetensorsFile file(checkpoint);
  Start start{read_checkpoint_info(file)};
  CheckpointInfo& info = start.info;
  const int64_t steps = plan.timetable.steps();
  const std::string folder = checkpoint.parent_path().string();
  check_continues(info, identity, steps, folder);
  const bool lost_patience = plan.patience && info.state.best.scores_since >= *plan.patience;
  start.is_finished = info.results && (lost_patience || steps == info.planned_steps);
  if (start.is_finished) {
    note(fmt::format("the run in {} has finished{}; these were its results", folder,
                     lost_patience ? ", for want of improvement" : ""));
    return start;
  }
  if (plan.rule.needs_velocity()) start.optimizer.velocity.resize(plan.plan.state_values());
  if (plan.rule.needs_variance()) start.optimizer.variance.resize(plan.plan.state_values());
  start.optimizer.sync = blank_sync_state(plan.sync, plan.gradient_layout);
  read_checkpoint_tensors(file, model, plan.plan, start.optimizer);
  note(fmt::format("resuming the run in {} after step {}", folder, count_text(info.state.steps)));
  if (steps > info.planned_steps) {
    note(fmt::format("it is extended from {} to {}; the schedule is now that of the longer run, so the rate may jump",
                     count_text(info.planned_steps), count_text(steps, "step")));
  }
  info.results.reset();
  return start;
}

}  // namespace

Start find_start(const RunIdentity& identity, const TrainingPlan& plan, const RunFolder* folder, Model& model,
                 Communicator& ranks) {
  Start start;
  on_root(ranks, [&] {
    if (const std::optional<Path> checkpoint = folder->checkpoint())
      start = read_start(*checkpoint, identity, plan, model);
    start.info.identity = identity;
    start.info.planned_steps = plan.timetable.steps();
  });
  static_assert(std::is_trivially_copyable_v<RunState>);
  ranks.broadcast(writable_bytes_of_value(start.info.state));
  ranks.broadcast(writable_bytes_of_value(start.is_finished));
  if (start.is_finished || start.info.state.steps == 0) return start;
  auto& [velocity, variance, sync] = start.optimizer;
  for (std::vector<float>* array :
       {&model.weights, &velocity, &variance, &sync.residual, &sync.anchor, &sync.outer_velocity, &sync.bases})
    broadcast_all(ranks, *array);
  return start;
}

}  // namespace convoy
