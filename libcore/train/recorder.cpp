#include "train/recorder.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/console.h"
#include "base/text.h"
#include "data/sample_order.h"
#include "model/metrics_log.h"
#include "model/run_files.h"
#include "run/metrics_report.h"

namespace convoy {

void Recorder::commit(const RunState& state, const ModelInfo& model, const Plan& plan, const SavedArrays& arrays,
                      const std::optional<Outcome>& results) {
  folder_.commit({state, start_.identity, start_.planned_steps, 0, seconds(), results}, model, plan, arrays);
}

void Recorder::record(const Milestone& milestone, ModelInfo& model, std::span<const float> weights) {
  const int64_t epoch = timetable_.epoch_of(milestone.steps - 1) + 1;
  Provenance& provenance = model.provenance;
  provenance.sample_order = kSampleOrderVersion;
  provenance.step = milestone.steps;
  provenance.epoch = epoch;
  provenance.score = milestone.score;

  const std::optional<Metrics>& validation = milestone.validation;
  if (milestone.is_best) folder_.save(kBestModelFile, model, weights);
  if (milestone.steps % timetable_.steps_per_epoch() == 0) folder_.save_epoch(model, weights);
  if (milestone.is_last) folder_.save_final(model, weights);

  const double elapsed = seconds();
  folder_.log(metrics_line({milestone.steps, epoch, elapsed, milestone.rate, milestone.loss},
                           validation ? scores_json(*validation, model.preprocessing.targets) : Json()));
  note(fmt::format("epoch {}/{}, step {}, {}: loss {:#.4g}{}", epoch, timetable_.epochs(), count_text(milestone.steps),
                   seconds_text(elapsed), milestone.loss,
                   validation ? "; validation " + metrics_summary(*validation, monitor_) : ""));
}

}  // namespace convoy
