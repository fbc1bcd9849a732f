#include "train/trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/hash.h"
#include "base/io/console.h"
#include "base/text.h"
#include "comm/activity.h"
#include "comm/collectives.h"
#include "comm/together.h"

#include "train/checkpoint/readable_weights.h"
#include "train/control/epoch_order.h"
#include "train/control/pacer.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

// The weights have diverged if the loss exceeds this multiple of the larger of 1 and the job's first loss.
constexpr double kDivergedLoss = 100;

bool any_rank(Communicator& ranks, bool says_so) {
  return std::ranges::max(all_values<int>(ranks, says_so ? 1 : 0)) > 0;
}

std::vector<float> weights_to_train(const Program& program, std::vector<float> weights) {
  lay_out_weights(program, RowLayout::ByInput, weights);
  return weights;
}

}  // namespace

Trainer::Trainer(const TrainSetup& setup, Model& model, const Device& device, const MakeStrategy& make_strategy,
                 const Placement& placement, bool shuffle)
    : setup_(setup),
      model_(model.info),
      shuffle_(shuffle),
      context_(device, setup.split, placement, weights_to_train(setup.program, std::exchange(model.weights, {}))),
      strategy_(make_strategy(context_)),
      weights_(context_, setup),
      sample_audit_(setup.data.blocks(), setup.rank, setup.rank_count),
      waits_(setup, placement.hosts.size() > 1) {
  if (setup.validation) evaluator_.emplace(context_, *setup.validation);
  begun_ = state_.steps = setup.timetable.first_step();
  state_.plateau.lr = setup.rule.lr;
  adopt_scale();
}

/// Fits the loss scale to this job's precision, which may differ from that of the job that saved the checkpoint.
void Trainer::adopt_scale() {
  LossScale& scale = state_.scale;
  if (setup_.precision != Precision::F16 || !(scale.value >= 1))
    scale = {setup_.precision == Precision::F16 ? LossScale::kFirst : 0, 0, scale.skipped_steps};
  strategy_->set_scale(scale);
}

void Trainer::restore(const RunState& state, OptimizerState optimizer) {
  state_ = state;
  begun_ = state.steps;
  lay_out_state(setup_.program, RowLayout::ByInput, optimizer);
  strategy_->restore(std::move(optimizer));
  adopt_scale();
}

void Trainer::restore_divided(Communicator& ranks, const SafetensorsFile* checkpoint) {
  if (std::optional<DividedState> divided = strategy_->divided_state(ranks))
    divided->on_root([&] { read_divided_state(*checkpoint, model_.graph, setup_.program, *divided); });
}

void Trainer::start_profile() {
  peak_flops_ = context_.device.measure_peak_flops(context_.thread_pool, setup_.split.threads_per_worker);
  clock_.emplace(setup_.split.workers, setup_.program.calls.size());
}

TrainingResult Trainer::train(Communicator& ranks, Recorder* recorder, const Pacer& pacer, const Stopwatch& job_time) {
  recorder_ = recorder;
  const bool has_steps = state_.steps < setup_.timetable.steps();
  const Milestone last = has_steps ? take_steps(ranks, pacer, job_time) : finish_without_steps(ranks);
  return {last, state_, recorder == nullptr ? BestScore() : recorder->best()};
}

Milestone Trainer::take_steps(Communicator& ranks, Pacer pacer, const Stopwatch& job_time) {
  const Timetable& timetable = setup_.timetable;
  const int64_t first = state_.steps;
  Progress progress("", timetable.samples() - timetable.samples_in(first));

  StepTimer laps(pacer, strategy_->depth(), setup_);
  pacer.expect_longer_save(guess_gathering_seconds(setup_, ranks));
  Milestone last;
  for (Requests asked;;) {
    const int64_t step = state_.steps;
    const Stopwatch step_time;
    enter_stage(Stage::Training, step + 1);
    if (clock_ && step > first) start_timing();
    if (step == first || step % timetable.steps_per_epoch() == 0) {
      start_epoch(step);
      progress.set_label(fmt::format("epoch {}/{}", timetable.epoch_of(step) + 1, timetable.epochs()));
    }
    if (!asked.save && !asked.stop) begin_steps(first, pacer, job_time);
    const std::optional<Requests> requests = finish_oldest(ranks, step_time, step == first);
    if (!requests) break;
    asked = {asked.save || requests->save, asked.stop || requests->stop};
    state_.step_seconds += step_time.seconds();
    laps.add(step_time.seconds(), step == first, state_.steps == begun_);
    progress.advance(timetable.batch_of(step).size());
    if (state_.steps < begun_) continue;

    last = milestone_now();
    const bool is_at_milestone = setup_.milestones.has(state_.steps);
    const bool validates = setup_.milestones.validates_after(state_.steps);
    const Stopwatch milestone_time;
    if (is_at_milestone) {
      run_milestone(last, validates, ranks);
      pacer.took_milestone(milestone_time.seconds(), validates);
    }
    if (asked.stop || last.is_last || setup_.milestones.pauses_after(state_.steps)) break;
    // The pacer has just timed a first step or a milestone, so ask every rank again whether to stop.
    if (step == first || is_at_milestone) {
      const Stretch ahead = setup_.milestones.stretch_after(state_.steps, strategy_->depth());
      if (any_rank(ranks, pacer.requests(job_time.seconds(), ahead).stop)) break;
    }
    // Save at the first milestone, so that a folder with models has a checkpoint and the pacer can time a save.
    if (std::exchange(asked.save, false) || (is_at_milestone && !pacer.has_saved())) {
      fetch_weights(ranks);
      const Stopwatch save_time;
      commit(ranks);
      pacer.took_save(fetch_seconds_ + save_time.seconds(), job_time.seconds());
    } else if (is_at_milestone) {
      on_root(ranks, [&] { recorder_->release_weights(); });
      pacer.took_milestone(milestone_time.seconds(), validates);
    }
  }
  if (!last.is_last) fetch_weights(ranks);
  return last;
}

/// Ends a run that has no steps left: it was shortened to its checkpoint, or has finished and has new validation data.
Milestone Trainer::finish_without_steps(Communicator& ranks) {
  weights_.read();
  fetched_after_ = state_.steps;
  Milestone last = milestone_now();
  if (state_.weight_sum == 0 && recorder_ != nullptr) last.loss = recorder_->last_logged_loss();
  run_milestone(last, evaluator_.has_value(), ranks);
  return last;
}

void Trainer::commit(Communicator& ranks, const std::optional<Outcome>& results) {
  enter_stage(Stage::Saving, state_.steps);
  fetch_weights(ranks);
  OptimizerState gathered = strategy_->gather_state();
  if (setup_.program.updates_rows() && ranks.is_root()) {
    if (gathered.exp_avg.empty()) gathered = strategy_->optimizer_state();
    lay_out_state(setup_.program, RowLayout::ByOutput, gathered);
  }
  if (std::optional<DividedState> divided = strategy_->divided_state(ranks)) {
    divided->on_root([&] {
      recorder_->commit(milestone_now(), state_, {weights_.values(), {}, {}, gathered.sync, &*divided}, results);
    });
  } else {
    on_root(ranks, [&] {
      recorder_->commit(milestone_now(), state_, strategy_->arrays_to_save(weights_.values(), gathered), results);
    });
  }
  has_just_saved_ = true;
  is_checkpoint_usable_ = false;
}

Milestone Trainer::milestone_now() const {
  return {.steps = state_.steps,
          .lr = rule_at(state_.steps - 1).lr,
          .loss = state_.weight_sum > 0 ? state_.loss_sum / state_.weight_sum : 0,
          .is_last = state_.steps == setup_.timetable.steps()};
}

/// Starts the epoch that contains `step`, at that step. A resumed job may start in the middle of an epoch.
void Trainer::start_epoch(int64_t step) {
  const int64_t epoch = setup_.timetable.epoch_of(step);
  const uint64_t seed = model_.provenance.seed;
  const SampleOrder order = shuffle_ ? shuffled_order(setup_.data, setup_.timetable, model_.provenance, epoch)
                                     : SampleOrder(setup_.data.blocks());
  sample_audit_.start_epoch(order, setup_.timetable.batch_of(step).begin);
  strategy_->start_epoch(order, {step, setup_.timetable.steps_of(epoch).end},
                         RandomKey(seed).with("augment").with(epoch));
}

UpdateRule Trainer::rule_at(int64_t step) const {
  UpdateRule rule = setup_.rule_at(step);
  if (setup_.schedule.kind == Schedule::Kind::Plateau)
    rule.lr = state_.plateau.lr * setup_.schedule.factor(step, setup_.timetable);
  return rule;
}

/// Begins as many steps as the strategy's depth allows, but none past the next milestone. A job's first step runs
/// alone, so that the pacer can time it.
void Trainer::begin_steps(int64_t first, const Pacer& pacer, const Stopwatch& job_time) {
  const auto syncs_after = [&](int64_t steps) { return steps == first + 1 || setup_.milestones.has(steps); };
  const int64_t depth = strategy_->depth();
  for (; begun_ == state_.steps || (begun_ - state_.steps < depth && !syncs_after(begun_)); ++begun_) {
    // A request to stop travels with its step, so the pacer must look ahead to where the next step's would take effect.
    const Stretch ahead = setup_.milestones.stretch_after(
        state_.steps, begun_ + 1 - state_.steps + (syncs_after(begun_ + 1) ? 0 : depth));
    const RandomKey key = RandomKey(model_.provenance.seed).with("layers").with(setup_.timetable.epoch_of(begun_));
    Requests requests = pacer.requests(job_time.seconds(), ahead);
    // Only an exact step leaves nothing behind if it is given up. A job's first step has nothing before it to save.
    if (setup_.sums_exactly() && begun_ > first) requests.abandon = &stop_signal();
    strategy_->begin_step(begun_, key, rule_at(begun_), requests);
  }
}

/// finish_oldest() detaches the clock again, so that validation is not timed.
void Trainer::start_timing() {
  context_.clock = &clock_.value();
  context_.clock->start_step();
}

/// Returns nothing if the step was abandoned.
std::optional<Requests> Trainer::finish_oldest(Communicator& ranks, const Stopwatch& step_time, bool is_first) {
  const StepResult result = strategy_->finish_step();
  if (result.is_abandoned) {
    context_.clock = nullptr;
    begun_ = state_.steps;
    return std::nullopt;
  }
  // Every rank has the same status, so all fail here or none does.
  if (result.status == StepStatus::RankFailed) share_failure(ranks, result.failure);
  if (result.status == StepStatus::BadLoss || result.status == StepStatus::BadGradient) {
    fail_diverged(fmt::format("the {} is not finite at {}", result.status == StepStatus::BadLoss ? "loss" : "gradient",
                              step_text(state_.steps)),
                  fmt::format("{}{}", setup_.strategy.divergence_advice(),
                              setup_.precision == Precision::F16 ? "; f16 ends at 65,504, bf16 does not" : ""),
                  ranks);
  }
  if (moves_statistics(result.status)) {
    for (const NormLayer& norm : setup_.program.norms) ++model_.batches_tracked[norm.layer];
  }
  const double loss = result.sums.weight > 0 ? result.sums.loss / result.sums.weight : 0;
  if (is_first) first_loss_ = loss;
  if (std::exchange(has_just_saved_, false)) is_checkpoint_usable_ = loss <= kDivergedLoss * std::max(first_loss_, 1.0);
  ++state_.steps;
  state_.loss_sum += result.sums.loss;
  state_.weight_sum += result.sums.weight;
  state_.scale = result.scale;
  sample_audit_.enter(result.samples);
  const double waited = finish_step(result.samples.count);
  if (StepClock* clock = std::exchange(context_.clock, nullptr)) clock->finish_step(result.samples.count);
  if (!is_first) waits_.add_step(step_time.seconds(), waited, state_.steps == setup_.timetable.steps(), ranks);
  return result.requests;
}

void Trainer::fail_diverged(const std::string& message, const std::string& advice, Communicator& ranks) {
  int64_t saved_steps = 0;
  on_root(ranks, [&] {
    if (!is_checkpoint_usable_) recorder_->abandon_checkpoint(state_.steps);
    saved_steps = recorder_->saved_steps();
  });
  std::string cure = is_checkpoint_usable_ ? "lower --lr" : "--resume starts the run again, and takes a lower --lr";
  if (saved_steps > 0) {
    cure =
        fmt::format("--resume goes on from step {}, and takes a lower --lr or a --clip-norm", count_text(saved_steps));
    if (saved_steps == state_.steps)
      cure += fmt::format("; if that fails at once, move {} away for the checkpoint before, or start a new run",
                          kCheckpointFile);
  }
  throw SharedError(Error(message, fmt::format("{}; or check --normalize and the range of the data{}", cure, advice)));
}

void Trainer::audit_samples(Communicator& ranks) {
  if (std::exchange(audited_after_, state_.steps) == state_.steps) return;
  sample_audit_.audit(ranks, setup_.timetable.epoch_of(state_.steps - 1),
                      setup_.timetable.batch_of(state_.steps - 1).end);
}

void Trainer::fetch_weights(Communicator& ranks) {
  if (std::exchange(fetched_after_, state_.steps) == state_.steps) return;
  const Stopwatch fetch_time;
  audit_samples(ranks);
  strategy_->gather_weights();
  if (setup_.strategy.is_local()) waits_.add_gathering(fetch_time.seconds());
  const std::string when = step_text(state_.steps - 1);
  weights_.read();
  if (ranks.size() > 1) {
    require_agreement(ranks, hash_text(hash_weights(weights_.values())),
                      fmt::format("after {}, the ranks' weights", when),
                      "run every rank with the same build of convoy, on the same type of processor");
  }
  if (!weights_.are_finite()) fail_diverged(fmt::format("the weights are not finite after {}", when), "", ranks);
  fetch_seconds_ = fetch_time.seconds();
}

void Trainer::run_milestone(Milestone& milestone, bool validate, Communicator& ranks) {
  // Skip a fetch that nothing needs if it is costly: it may exchange whole models, or transpose a sparse weight.
  const bool needs_model = validate || milestone.is_last || setup_.milestones.keeps_epochs ||
                           !(setup_.strategy.is_local() || setup_.program.updates_rows());
  needs_model ? fetch_weights(ranks) : audit_samples(ranks);
  if (validate) validate_weights(milestone, ranks);
  enter_stage(Stage::Saving, milestone.steps);
  if (recorder_ != nullptr) recorder_->record(milestone, weights_.values());
  state_.loss_sum = state_.weight_sum = 0;
  const bool is_warm = !setup_.schedule.is_warming_up(milestone.steps, setup_.timetable);
  if (setup_.schedule.kind == Schedule::Kind::Plateau && is_warm && (validate || !evaluator_) && !milestone.failure)
    follow_plateau(validate ? milestone.score : milestone.loss, milestone.is_last);
}

/// A failed validation gives no score but does not stop training, since the weights may well be sound.
void Trainer::validate_weights(Milestone& milestone, Communicator& ranks) {
  enter_stage(Stage::Validating, milestone.steps);
  try {
    milestone.validation = evaluator_->evaluate(ranks, nullptr);
  } catch (const SharedError& error) {
    milestone.failure = error.at(fmt::format("validating after {}", step_text(milestone.steps - 1)));
    if (!std::exchange(has_failed_validation_, true) && !milestone.is_last)
      warn(fmt::format("{}; training goes on without that score", milestone.failure->what()));
    return;
  }
  double score = milestone.validation ? value_of(setup_.monitor, *milestone.validation).value_or(NAN) : NAN;
  ranks.broadcast(writable_bytes_of_value(score));
  if (std::isfinite(score)) milestone.score = score;
  state_.best.observe(milestone.score, milestone.steps, higher_is_better(setup_.monitor));
  if (setup_.is_out_of_patience(state_.best.scores_since)) milestone.is_last = true;
}

void Trainer::follow_plateau(std::optional<double> score, bool is_last) {
  // The last score counts too, since the run may be extended.
  if (!state_.plateau.observe(score, higher_is_better(setup_.monitor)) || is_last) return;
  note(fmt::format("the {} {} has levelled off, so the rate drops to {:g}", evaluator_ ? "validation" : "training",
                   kScoreNames.name(setup_.monitor), state_.plateau.lr));
}

std::string Trainer::step_text(int64_t step) const {
  return fmt::format("step {} (epoch {})", step + 1, setup_.timetable.epoch_of(step) + 1);
}

}  // namespace convoy
