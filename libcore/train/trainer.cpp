#include "train/trainer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/console.h"
#include "base/hash.h"
#include "comm/activity.h"
#include "comm/collectives.h"
#include "comm/together.h"

namespace convoy {
namespace {

constexpr const char* kDivergedHint = "lower --lr, or check --normalize and the range of the data";

/// That of PyTorch's clip_grad_norm_. A `limit` of 0 is none.
double clipping_factor(double norm, double limit) { return limit > 0 ? std::min(1.0, limit / (norm + 1e-6)) : 1; }

bool any_rank(Communicator& ranks, bool says_so) {
  return std::ranges::max(all_values<int>(ranks, says_so ? 1 : 0)) > 0;
}

}  // namespace

Trainer::Trainer(const TrainingPlan& plan, Model& model, const Device& device, SyncStrategy& sync, bool spin,
                 bool shuffle)
    : plan_(plan),
      model_(model),
      shuffle_(shuffle),
      workshop_(device, plan.split, spin, model.weights),
      replica_(workshop_, plan, sync),
      loader_(plan.data, plan.encoder, plan.split.largest_round()),
      accounts_(plan.data.blocks(), plan.rank, plan.rank_count),
      best_(higher_is_better(plan.monitor)),
      plateau_(plan.rule.rate, higher_is_better(plan.monitor)) {
  if (plan.validation) evaluator_.emplace(workshop_, *plan.validation);
}

void Trainer::restore(const RunState& state, const OptimizerState& optimizer) {
  state_ = state;
  best_.state() = state.best;
  plateau_.state() = state.plateau;
  replica_.restore(optimizer);
}

TrainingResult Trainer::train(Communicator& ranks, Recorder* recorder, const Stopwatch& job_time) {
  const Timetable& timetable = plan_.timetable;
  const int64_t first = state_.steps;
  Progress progress("", timetable.samples() - timetable.samples_in(first));
  Pacer pacer = plan_.pacer;
  on_root(ranks, [&] {
    // The checkpoint of a run that is extended must cease to say that it has finished, before its final model goes.
    if (first > 0 && recorder->has_final_model())
      recorder->commit(state_, model_, plan_.plan, replica_.optimizer_state(), std::nullopt);
  });
  Milestone last;
  for (int64_t step = first;; ++step) {
    const Stopwatch step_time;
    enter_stage(Stage::Training, step + 1);
    if (step == first || step % timetable.steps_per_epoch() == 0) {
      start_epoch(step);
      progress.set_label(fmt::format("epoch {}/{}", timetable.epoch_of(step) + 1, timetable.epochs()));
    }
    // A request travels with the step, so it has to look two steps ahead. Where the pacer is about to learn something,
    // the ranks confer once more after the step.
    const bool confers = step == first || is_milestone(step + 1);
    const StepResult sums = take_step(step, pacer.requests(job_time.seconds(), next_steps(confers ? 1 : 2)), ranks);
    state_.steps = step + 1;
    accounts_.enter(sums.samples);
    finish_step(sums.samples.count);
    state_.loss_sum += sums.loss_sum;
    state_.weight_sum += sums.weight_sum;
    state_.step_seconds += step_time.seconds();
    pacer.took_step(step_time.seconds());
    progress.advance(timetable.batch_of(step).size());

    last = milestone_now();
    if (is_milestone(state_.steps)) {
      const Stopwatch milestone_time;
      take_stock(last, validates_after(state_.steps), ranks, recorder);
      state_.loss_sum = state_.weight_sum = 0;
      pacer.took_milestone(milestone_time.seconds(), validates_after(state_.steps));
    }
    if (sums.requests.stop || last.is_last) break;
    if (confers && any_rank(ranks, pacer.requests(job_time.seconds(), next_steps(1)).stop)) break;
    // The first save is early, so that a folder with models has a checkpoint, and the pacer knows what one costs.
    if (sums.requests.save || (is_milestone(state_.steps) && !pacer.has_saved())) {
      const Stopwatch save_time;
      commit(ranks, recorder);
      pacer.took_save(save_time.seconds(), job_time.seconds());
    }
  }
  if (!last.is_last) fetch_weights(ranks);
  state_.best = best_.state();
  return {last, state_};
}

void Trainer::commit(Communicator& ranks, Recorder* recorder, const std::optional<Outcome>& results) {
  enter_stage(Stage::Saving, state_.steps);
  fetch_weights(ranks);
  state_.best = best_.state();
  state_.plateau = plateau_.state();
  on_root(ranks, [&] { recorder->commit(state_, model_, plan_.plan, replica_.optimizer_state(), results); });
}

bool Trainer::validates_after(int64_t steps) const {
  return evaluator_ && (steps % plan_.val_every == 0 || steps == plan_.timetable.steps());
}

bool Trainer::is_milestone(int64_t steps) const {
  return validates_after(steps) || steps % plan_.timetable.steps_per_epoch() == 0 || steps == plan_.timetable.steps();
}

Stretch Trainer::next_steps(int count) const {
  Stretch stretch{count};
  for (int64_t steps = state_.steps + 1; steps <= state_.steps + count; ++steps) {
    stretch.milestones += is_milestone(steps) ? 1 : 0;
    stretch.validations += validates_after(steps) ? 1 : 0;
  }
  return stretch;
}

Milestone Trainer::milestone_now() const {
  return {.steps = state_.steps,
          .rate = rule_at(state_.steps - 1).rate,
          .loss = state_.weight_sum > 0 ? state_.loss_sum / state_.weight_sum : 0,
          .is_last = state_.steps == plan_.timetable.steps()};
}

/// From `step` on.
void Trainer::start_epoch(int64_t step) {
  const int64_t epoch = plan_.timetable.epoch_of(step);
  const Range steps{step, plan_.timetable.steps_of(epoch).end};
  const int64_t rounds = plan_.rounds.rounds;
  const std::vector<BlockEntry>& blocks = plan_.data.blocks();
  const uint64_t seed = model_.info.provenance.seed;
  const auto positions = [this, steps, rounds](int64_t number) {
    return plan_.share_of(steps.begin + number / rounds, number % rounds);
  };
  const SampleOrder order = shuffle_ ? SampleOrder(blocks, seed, epoch) : SampleOrder(blocks);
  accounts_.start_epoch(order, plan_.timetable.batch_of(step).begin);
  loader_.start(order, steps.size() * rounds, positions, RandomKey(seed).with("augment").with(epoch));
}

UpdateRule Trainer::rule_at(int64_t step) const {
  UpdateRule rule = plan_.rule_at(step);
  if (plan_.schedule.kind == Schedule::Kind::Plateau)
    rule.rate = plateau_.rate() * plan_.schedule.factor(step, plan_.timetable);
  return rule;
}

StepResult Trainer::take_step(int64_t step, Requests requests, Communicator& ranks) {
  const RandomKey key = RandomKey(model_.info.provenance.seed).with("layers").with(plan_.timetable.epoch_of(step));
  const int64_t batch_size = plan_.timetable.batch_of(step).size();
  StepResult result = replica_.compute_gradient(loader_, plan_.timetable.batch_of(step), key, requests);
  if (result.some_rank_failed) share_failure(ranks, result.failure);
  // Every rank has the same sums, so all stop here or none does.
  if (!std::isfinite(result.loss_sum) || !std::isfinite(result.gradient_squares)) {
    throw SharedError(Error(fmt::format("the {} is not finite at {}",
                                        std::isfinite(result.loss_sum) ? "gradient" : "loss", step_text(step)),
                            kDivergedHint));
  }
  if (plan_.rule.rate == 0) return result;  // batch norms keep their statistics too
  // The norm's last digits depend on a rank's workers and processor, and the weights must not.
  if (plan_.clip_norm > 0) ranks.broadcast(std::as_writable_bytes(std::span(&result.gradient_squares, 1)));
  UpdateRule rule = rule_at(step);
  // A weighted mean divides by the sum of the weights, which no rank knew while it made its gradient.
  rule.gradient_scale = result.weight_sum > 0 ? static_cast<double>(batch_size) / result.weight_sum : 0;
  rule.gradient_scale *= clipping_factor(rule.gradient_scale * std::sqrt(result.gradient_squares), plan_.clip_norm);
  replica_.update(rule);
  for (const NormLayer& norm : plan_.plan.norms) ++model_.info.batches_tracked[norm.layer];
  return result;
}

void Trainer::fetch_weights(Communicator& ranks) {
  if (std::exchange(fetched_after_, state_.steps) == state_.steps) return;
  accounts_.audit(ranks, plan_.timetable.epoch_of(state_.steps - 1), plan_.timetable.batch_of(state_.steps - 1).end);
  const std::string when = step_text(state_.steps - 1);
  workshop_.device.download(workshop_.weights.floats(), model_.weights);
  require_agreement(ranks, hash_text(hash_weights(model_.weights)), fmt::format("after {}, the ranks' weights", when),
                    "run every rank with the same build of convoy, on the same type of processor");
  if (!std::ranges::all_of(model_.weights, [](float weight) { return std::isfinite(weight); })) {
    throw SharedError(Error(fmt::format("the weights are not finite after {}", when), kDivergedHint));
  }
}

void Trainer::take_stock(Milestone& milestone, bool validate, Communicator& ranks, Recorder* recorder) {
  fetch_weights(ranks);
  if (validate) enter_stage(Stage::Validating, milestone.steps);
  try {
    if (validate) milestone.validation = evaluator_->evaluate(ranks, nullptr);
  } catch (const SharedError& error) {
    throw SharedError(error.at(fmt::format("validating after {}", step_text(milestone.steps - 1))));
  }
  if (validate) judge(milestone, ranks);
  enter_stage(Stage::Saving, milestone.steps);
  on_root(ranks, [&] { recorder->record(milestone, model_); });
  const bool is_warm = !plan_.schedule.is_warming_up(milestone.steps, plan_.timetable);
  if (plan_.schedule.kind == Schedule::Kind::Plateau && is_warm && (validate || !evaluator_))
    follow_plateau(validate ? milestone.score : milestone.loss, milestone.is_last);
}

void Trainer::judge(Milestone& milestone, Communicator& ranks) {
  double score = milestone.validation ? value_of(plan_.monitor, *milestone.validation).value_or(NAN) : NAN;
  ranks.broadcast(std::as_writable_bytes(std::span(&score, 1)));
  if (std::isfinite(score)) milestone.score = score;
  milestone.is_best = best_.observe(milestone.score, milestone.steps);
  if (plan_.patience && best_.scores_since() >= *plan_.patience) milestone.is_last = true;
}

void Trainer::follow_plateau(std::optional<double> score, bool is_last) {
  // The last score counts too, since the run may be extended.
  if (!plateau_.observe(score) || is_last) return;
  note(fmt::format("the {} {} has levelled off, so the rate drops to {:g}", evaluator_ ? "validation" : "training",
                   kScoreNames.name(plan_.monitor), plateau_.rate()));
}

std::string Trainer::step_text(int64_t step) const {
  return fmt::format("step {} (epoch {})", step + 1, plan_.timetable.epoch_of(step) + 1);
}

}  // namespace convoy
