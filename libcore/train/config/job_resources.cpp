#include "train/config/job_resources.h"

#include <fmt/format.h>

#include "base/io/console.h"
#include "base/text.h"
#include "comm/together.h"
#include "job/placement/waste.h"
#include "model_source/hub_start.h"
#include "runtime/shared_inputs.h"

namespace convoy {
namespace {

Dataset open_training_data(const TrainOptions& options, Communicator& ranks) {
  // Check these options first, since they decide which collectives follow.
  require_same_options({{"--data", count_text(std::ssize(options.data), "path")},
                        {"--val", count_text(std::ssize(options.val), "path")},
                        {"--dry-run", options.dry_run ? "true" : "false"}},
                       ranks);
  return open_dataset_everywhere(ranks, options.data);
}

/// Collective. A --threads inherited from an earlier job is only a limit, since that job may have had more cores.
std::optional<int> threads_for_job(const TrainOptions& options, Communicator& ranks) {
  const int own_share = find_placement(ranks, std::nullopt).threads;
  const std::optional<int> threads = options.compute.threads;
  return options.inherited.keys.contains("threads") && threads > own_share ? std::nullopt : threads;
}

}  // namespace

JobResources::JobResources(const TrainOptions& options, Communicator& ranks, const SavedRun* saved)
    : data(open_training_data(options, ranks)) {
  if (!options.val.empty()) val = open_dataset_everywhere(ranks, options.val);
  on_root(ranks, [&] { model = starting_model(options, data, saved); });
  broadcast_model(ranks, model);
  model.info.preprocessing.any_scale = options.model.scaling.any_scale;
  if (val) model.info.provenance.monitor = kScoreNames.name(options.monitor.value_or(Score::Loss));
  const std::optional<int> threads = threads_for_job(options, ranks);
  placement = find_placement(ranks, threads, options.compute.allows(Optimization::Pinning));
  warn_of_waste(ranks, placement.threads, "train");
  chosen = choose_device(options.compute, ranks, placement, options.reproducible);
}

void choose_fine_tuning_rate(TrainOptions& options, Communicator& ranks) {
  bool is_needed = ranks.is_root() && !options.lr && starts_from_hub_transformer(options.model);
  ranks.broadcast(writable_bytes_of_value(is_needed));
  if (!is_needed || options.lr) return;
  options.lr = options.optimizer == OptimizerKind::Sgd ? 1e-3 : 2e-5;
  note(fmt::format("--lr is {}, the default for a pretrained transformer; a head on frozen layers needs more",
                   *options.lr));
}

void require_same_options(const std::map<std::string, std::string>& values, Communicator& ranks) {
  for (const auto& [name, value] : values)
    require_agreement(ranks, value, fmt::format("the ranks' values of {}", name),
                      "give every rank the same command line");
}

}  // namespace convoy
