#include "train/job_setup.h"

#include <fmt/format.h>

#include "base/text.h"
#include "comm/together.h"
#include "comm/waste.h"
#include "run/shared_inputs.h"

namespace convoy {
namespace {

Dataset open_training_data(const TrainOptions& options, Communicator& ranks) {
  // First those that decide which collectives follow.
  require_same_options({{"--data", count_text(std::ssize(options.data), "path")},
                        {"--val", count_text(std::ssize(options.val), "path")},
                        {"--dry-run", options.dry_run ? "true" : "false"}},
                       ranks);
  return open_dataset_everywhere(ranks, options.data);
}

}  // namespace

JobSetup::JobSetup(const TrainOptions& options, Communicator& ranks) : data(open_training_data(options, ranks)) {
  if (!options.val.empty()) val = open_dataset_everywhere(ranks, options.val);
  on_root(ranks, [&] { model = build_model(options.model, data, HeadMismatch::MakeAnew); });
  broadcast_model(ranks, model);
  if (val) model.info.provenance.monitor = kScoreNames.name(options.monitor.value_or(Score::Loss));
  placement = find_placement(ranks, options.compute.threads, options.compute.allows(Optimization::Pinning));
  warn_of_waste(ranks, options.compute.threads, "train");
  chosen = choose_device(options.compute, ranks, placement, options.reproducible);
}

void require_same_options(const std::map<std::string, std::string>& values, Communicator& ranks) {
  for (const auto& [name, value] : values)
    require_agreement(ranks, value, fmt::format("the ranks' values of {}", name),
                      "give every rank the same command line");
}

}  // namespace convoy
