#include "train/config/sparse_plan.h"

#include <fmt/format.h>

#include "base/io/console.h"
#include "base/text.h"
#include "train/config/train_setup.h"

namespace convoy {
namespace {

/// Whether a weight whose gradient is zero stays as it is.
bool leaves_untouched_rows(const TrainOptions& options) {
  return options.optimizer == OptimizerKind::Sgd && options.momentum == 0 && options.weight_decay == 0;
}

/// Returns why RowUpdate cannot be used, or null if it can.
const char* what_bars_row_updates(const TrainOptions& options, const ModelInfo& model, const Dataset& data,
                                  const PlanOptions& plan_options, const Device& device) {
  if (data.schema().input().kind != InputKind::Sparse) return "the data is not sparse rows";
  if (device.sparse() == nullptr) return "only --device cpu has it";
  if (!plan_options.allows(Optimization::Sparse)) return "--disable sparse turns it off";
  if (!options.sync.strategy().is_exact && options.sync.strategy().parallelism != Parallelism::StepPerThread)
    return "that --sync sends whole models";
  if (parse_compression(options.sync.compress).is_lossy()) return "--compress sends whole gradients";
  if (prefix_updating_rows(model, data).nodes == 0)
    return "the first layer must be a dense one, and the only reader of the input";
  const Layer& first = model.graph.layers[0];
  const auto is_frozen = [&](Role role) { return plan_options.frozen.contains(first.tensor_name(role)); };
  // The flat gradient must not be empty, and the bias's gradient shows whether the rows' gradients are finite.
  if (!std::get<Dense>(first.op).bias || is_frozen(Role::Weight) || is_frozen(Role::Bias))
    return "the first layer must have a bias, and be trained";
  return nullptr;
}

}  // namespace

PrefixChoice choose_training_prefix(const TrainOptions& options, const ModelInfo& model, const Dataset& data,
                                    const SampleEncoder& encoder, const PlanOptions& plan_options,
                                    const Device& device) {
  const char* const bar = what_bars_row_updates(options, model, data, plan_options, device);
  if (options.sparse_updates && bar != nullptr)
    throw usage_error(fmt::format("--sparse-updates cannot be used: {}", bar), "leave it out");
  if (bar == nullptr && (options.sparse_updates || (leaves_untouched_rows(options) && is_mostly_zeros(data))))
    return prefix_updating_rows(model, data);
  return choose_sparse_prefix(model, data, encoder, plan_options, device);
}

void announce_sparse_path(const TrainSetup& setup, const TrainOptions& options, const Device& device) {
  const std::optional<SparsePrefix>& prefix = setup.program.sparse_prefix;
  if (!prefix) {
    if (!is_mostly_zeros(setup.data) || !options.compute.allows(Optimization::Sparse)) return;
    const char* const reason = setup.encoder.has_entries()
                                   ? "this network's first layers would gain nothing, or have no sparse form"
                                   : "--augment and resizing need it";
    note(fmt::format("the data is mostly zeros, but takes the dense path: {}",
                     device.sparse() != nullptr ? reason : "only --device cpu has a sparse one"));
  } else if (!prefix->is_of_rows()) {
    note(fmt::format("the images' background is skipped in the first {}",
                     count_text(std::ssize(prefix->layers), "layer")));
  } else if (prefix->updates_rows) {
    note("the first layer takes sparse rows, and a step updates only the weights of their columns");
  } else if (setup.data.schema().input().kind == InputKind::Sparse) {
    note("the first layer takes sparse rows, but a step updates all its weights; see --sparse-updates");
  }
}

}  // namespace convoy
