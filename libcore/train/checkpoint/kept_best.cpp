#include "train/checkpoint/kept_best.h"

#include <fmt/format.h>

#include <cmath>

#include "base/io/console.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "eval/metrics.h"
#include "model/model_file.h"
#include "train/checkpoint/readable_weights.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

bool is_scored_alike(const Provenance& one, const Provenance& other) {
  return one.val == other.val && one.monitor == other.monitor;
}

/// Returns nothing if the file is a checkpoint, is damaged or is not a model.
std::optional<Model> whole_model(const Path& file) {
  try {
    const SafetensorsFile opened(file);
    return is_checkpoint(opened) ? std::nullopt : std::optional(read_model(opened));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Model> best_of_other_models(const Path& run, const Provenance& job, Score monitor) {
  BestScore best;
  std::optional<Model> chosen;
  for (const Path& file : run_files_in(run)) {
    std::optional<Model> model = whole_model(file);
    if (model && is_scored_alike(model->info.provenance, job) &&
        best.observe(model->info.provenance.score, 0, higher_is_better(monitor)))
      chosen = std::move(model);
  }
  if (chosen)
    note(fmt::format("the best of the run's other models, of step {}, takes its place", chosen->info.provenance.step));
  return chosen;
}

BestScore score_of(const Model& model) { return {model.info.provenance.score, model.info.provenance.step}; }

KeptBest read_kept_best(const Path& run, bool had_best, const Provenance& job, Score monitor) {
  const Path path = run / kBestModelFile;
  if (!had_best && !std::filesystem::exists(path)) return {};
  try {
    Model model = read_model(SafetensorsFile(path));
    if (is_scored_alike(model.info.provenance, job)) return {score_of(model)};
    return {.former = std::move(model)};
  } catch (const Error& error) {
    warn(error.what());
    std::optional<Model> other = best_of_other_models(run, job, monitor);
    return {other ? score_of(*other) : BestScore(), std::move(other), std::nullopt, std::filesystem::exists(path)};
  }
}

/// Collective. Rank 0 gives the model, and gets the score.
std::optional<double> score_model(const std::optional<Model>& model, const TrainSetup& setup,
                                  const JobResources& resources, Communicator& ranks) {
  std::vector<float> weights = model ? model->weights : std::vector<float>();
  broadcast_all(ranks, weights);
  std::optional<ExecutionContext> context;
  std::optional<Evaluator> evaluator;
  together(ranks, [&] {
    lay_out_weights(setup.program, RowLayout::ByInput, weights);
    context.emplace(*resources.chosen.device, setup.split, resources.placement, weights);
    evaluator.emplace(*context, setup.validation.value());
  });
  try {
    const std::optional<Metrics> metrics = evaluator->evaluate(ranks, nullptr);
    const std::optional<double> score = metrics ? value_of(setup.monitor, *metrics) : std::nullopt;
    return score && std::isfinite(*score) ? score : std::nullopt;
  } catch (const SharedError& error) {
    throw SharedError(error.at(fmt::format("scoring the best model on {}", setup.validation->data.name())));
  }
}

/// Collective. Scores the models that were best on earlier validation data on this job's data, and keeps the best.
void choose_best_anew(KeptBest& kept, const Path& run, const TrainSetup& setup, const JobResources& resources,
                      Communicator& ranks) {
  std::vector<std::optional<Model>> models;
  on_root(ranks, [&] {
    models.push_back(kept.former);
    for (const Path& file : former_best_files_in(run)) {
      std::optional<Model> model = whole_model(file);
      if (!model || model->weights.size() != models[0]->weights.size()) continue;
      model->weights == models[0]->weights ? kept.former.reset() : models.push_back(std::move(model));
    }
  });
  models.resize(all_values(ranks, models.size())[0]);
  for (std::optional<Model>& model : models) {
    const std::optional<double> score = score_model(model, setup, resources, ranks);
    if (!model) continue;
    Provenance& provenance = model->info.provenance;
    if (!kept.score.observe(score, provenance.step, higher_is_better(setup.monitor)) && kept.replacement) continue;
    provenance.score = score;
    provenance.val = resources.model.info.provenance.val;
    provenance.monitor = resources.model.info.provenance.monitor;
    kept.replacement = std::move(model);
  }
  kept.score.scores_since = 0;
  note(fmt::format("on {}, the best model so far has {}", setup.validation->data.name(),
                   score_text(setup.monitor, kept.score.value)));
}

}  // namespace

KeptBest find_kept_best(const Path& run, bool had_best, const TrainSetup& setup, const JobResources& resources,
                        Communicator& ranks) {
  KeptBest kept;
  if (!setup.validation) return kept;
  on_root(ranks, [&] { kept = read_kept_best(run, had_best, resources.model.info.provenance, setup.monitor); });
  if (all_values<int>(ranks, kept.former ? 1 : 0)[0] != 0) choose_best_anew(kept, run, setup, resources, ranks);
  return kept;
}

}  // namespace convoy
