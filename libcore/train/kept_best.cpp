#include "train/kept_best.h"

#include <fmt/format.h>

#include <cmath>

#include "base/console.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "model/model_file.h"
#include "model/run_files.h"
#include "run/metrics_report.h"
#include "train/row_layout.h"

namespace convoy {
namespace {

/// Of the models that were scored on the data that `val` marks, and that are whole.
std::optional<Model> best_of_other_models(const Path& run, const std::string& val, Score monitor) {
  BestScore best;
  std::optional<Path> chosen;
  for (const Path& file : run_files_in(run)) {
    try {
      if (file.extension() != ".safetensors") continue;
      const std::optional<ModelInfo> info = read_model_info(SafetensorsFile(file));
      if (info && info->provenance.val == val && best.observe(info->provenance.score, 0, higher_is_better(monitor)))
        chosen = file;
    } catch (const Error&) {
      continue;
    }
  }
  if (!chosen) return std::nullopt;
  note(fmt::format("the best of the run's other models, {}, takes its place", chosen->string()));
  return read_model(SafetensorsFile(*chosen));
}

KeptBest read_kept_best(const Path& run, bool had_best, const std::string& val, Score monitor) {
  const Path path = run / kBestModelFile;
  KeptBest kept;
  if (!had_best && !std::filesystem::exists(path)) return kept;
  try {
    Model model = read_model(SafetensorsFile(path));
    kept.score = {model.info.provenance.score, model.info.provenance.step};
    if (model.info.provenance.val != val) kept.replacement = std::move(model);
  } catch (const Error& error) {
    warn(error.what());
    kept = {.replacement = best_of_other_models(run, val, monitor), .is_damaged = std::filesystem::exists(path)};
    if (kept.replacement)
      kept.score = {kept.replacement->info.provenance.score, kept.replacement->info.provenance.step};
  }
  return kept;
}

/// Collective. Rank 0 gives the weights, and gets the score.
std::optional<double> score_weights(std::vector<float> weights, const TrainingPlan& plan, const JobSetup& setup,
                                    Communicator& ranks) {
  broadcast_all(ranks, weights);
  std::optional<Workshop> workshop;
  std::optional<Evaluator> evaluator;
  together(ranks, [&] {
    lay_out_weights(plan.plan, RowLayout::ByInput, weights);
    workshop.emplace(*setup.chosen.device, plan.split, setup.placement, weights);
    evaluator.emplace(*workshop, plan.validation.value());
  });
  try {
    const std::optional<Metrics> metrics = evaluator->evaluate(ranks, nullptr);
    const std::optional<double> score = metrics ? value_of(plan.monitor, *metrics) : std::nullopt;
    return score && std::isfinite(*score) ? score : std::nullopt;
  } catch (const SharedError& error) {
    throw SharedError(error.at(fmt::format("scoring the best model on {}", plan.validation->data.name())));
  }
}

}  // namespace

KeptBest find_kept_best(const Path& run, bool had_best, const TrainingPlan& plan, const JobSetup& setup,
                        Communicator& ranks) {
  KeptBest kept;
  if (!plan.validation) return kept;
  const std::string& val = setup.model.info.provenance.val;
  on_root(ranks, [&] { kept = read_kept_best(run, had_best, val, plan.monitor); });
  bool is_stale = kept.replacement && kept.replacement->info.provenance.val != val;
  ranks.broadcast(writable_bytes_of_value(is_stale));
  if (is_stale) {
    kept.score.value =
        score_weights(kept.replacement ? kept.replacement->weights : std::vector<float>(), plan, setup, ranks);
    note(fmt::format("on {}, the best model so far has {}", plan.validation->data.name(),
                     score_text(plan.monitor, kept.score.value)));
  }
  if (kept.replacement) {
    kept.replacement->info.provenance.score = kept.score.value;
    kept.replacement->info.provenance.val = val;
  }
  ranks.broadcast(writable_bytes_of_value(kept.score));
  return kept;
}

}  // namespace convoy
