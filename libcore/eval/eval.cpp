#include "eval/eval.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/io/console.h"
#include "base/io/output_checks.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "comm/together.h"
#include "eval/evaluator.h"
#include "eval/metrics.h"
#include "eval/predictions_file.h"
#include "graph/parameters.h"
#include "job/placement/waste.h"
#include "model/class_order.h"
#include "model/model_file.h"
#include "model/model_recipe.h"
#include "model_source/build_model.h"
#include "onnx/import/onnx_network.h"
#include "runtime/device_choice.h"
#include "runtime/shared_inputs.h"
#include "runtime/sparse_prefix_choice.h"
#include "workdir/input_files.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

/// Whether the model takes its preprocessing from the options, and its classes or targets from the data.
bool is_foreign(const EvalOptions& options) { return options.network || is_onnx_path(options.model); }

void check_eval_options(const EvalOptions& options) {
  if (std::ranges::count_if(options.data, is_standard_stream) + (is_standard_stream(options.model) ? 1 : 0) > 1) {
    throw usage_error("standard input can be the model or one data set, not more");
  }
  if (options.scaling.any() && !is_foreign(options)) {
    throw usage_error(fmt::format("{} with --model, for weights that convoy did not write",
                                  options.scaling.normalize ? "--normalize goes" : "--mean and --std go"),
                      "a convoy model brings its own scaling");
  }
  if (options.images.any() && !is_foreign(options)) {
    throw usage_error("--image-size and --crop-pct go with --model, for weights that convoy did not write",
                      "a convoy model brings its own size and crop");
  }
}

void check_predictions_path(const EvalOptions& options) {
  if (options.predictions.empty()) return;
  std::vector<Path> inputs = options.data;
  inputs.insert(inputs.end(), {options.model, options.network.value_or("")});
  protect_inputs({options.predictions}, inputs);
  check_output_name(options.predictions, OutputFormat::Csv);
  // Unlike a model, CSV may go to a terminal.
  if (!is_stream(options.predictions)) check_output(options.predictions, options.force);
}

void check_unlabelled_use(const EvalOptions& options, const Dataset& data) {
  if (data.schema().targets.kind != TargetKind::None) return;
  if (options.predictions.empty()) {
    throw Error(fmt::format("{} has no labels, so there is nothing to score", data.name()),
                "add --predictions FILE (or -) to get the model's answers, or shard it again with its labels");
  }
  if (!options.network) return;
  throw Error(fmt::format("{} has no labels, and --model takes the classes or targets from the data", data.name()),
              "make a convoy model first, on data with labels and with the same scaling and size: `convoy train "
              "--model NETWORK --init FILE --lr 0 --steps 1`");
}

Model model_to_evaluate(const EvalOptions& options, const Dataset& data) {
  if (!is_foreign(options)) return read_model(open_model(options.model));
  Model model = build_model({.network = options.network.value_or(options.model.string()),
                             .weights = options.network ? std::optional(options.model) : std::nullopt,
                             .scaling = options.scaling,
                             .images = options.images},
                            data, HeadMismatch::Refuse);
  if (options.scaling.normalize == Normalize::Auto &&
      model.info.preprocessing.input().scaling == fit_encoding(data.input(), Normalize::Auto).scaling) {
    note(fmt::format("--normalize auto takes its means and deviations from {}", data.name()));
  }
  return model;
}

/// Collective. For weights that do not name their classes: switches to the other usual class order if the answers fit
/// that order, and returns whether it did. Only rank 0 has `metrics`.
bool adopt_other_class_order(const EvalOptions& options, const std::optional<Metrics>& metrics, Targets& targets,
                             Communicator& ranks) {
  // Weights that convoy did not write are those whose scaling has to be stated.
  bool fits = options.scaling.any() && metrics && metrics->classes &&
              fits_other_class_order(targets.names, metrics->classes->confusion.rows());
  ranks.broadcast(writable_bytes_of_value(fits));
  if (!fits) return false;
  targets.names = other_class_order(targets.names);
  note(fmt::format("most answers are right only in the other order, so the outputs are taken as: {}",
                   list_text(targets.names)));
  return true;
}

}  // namespace

Outcome evaluate_model(const EvalOptions& options, Communicator& ranks) {
  together(ranks, [&] { check_eval_options(options); });
  on_root(ranks, [&] { check_predictions_path(options); });
  const Dataset data = open_dataset_everywhere(ranks, options.data);
  together(ranks, [&] { check_unlabelled_use(options, data); });
  Model model;
  std::optional<SafetensorsFile> unread;  // A lone process reads the weights straight into their place.
  on_root(ranks, [&] {
    if (ranks.size() == 1 && !is_foreign(options)) unread = open_model(options.model);
    model = unread ? Model{read_matching_info(*unread)} : model_to_evaluate(options, data);
  });
  broadcast_model(ranks, model);
  model.info.preprocessing.any_scale = options.scaling.any_scale;
  const Placement placement =
      find_placement(ranks, options.compute.threads, options.compute.allows(Optimization::Pinning));
  warn_of_waste(ranks, placement.threads, "eval");
  const ChosenDevice chosen = choose_device(options.compute, ranks, placement);
  const Device& device = *chosen.device;

  Targets& targets = model.info.preprocessing.targets;
  std::optional<PredictionsFile> predictions;
  std::optional<ExecutionContext> context;
  std::optional<Evaluator> evaluator;
  WorkSplit workers;
  together(ranks, [&] {
    workers = evaluation_workers(chosen, placement.threads, model.info, data);
    EvaluationPlan plan(model.info, data, ranks, workers, options.compute, device);
    if (!options.predictions.empty()) predictions.emplace(data, model.info.preprocessing, ranks.size());
    const int64_t weight_bytes = 4 * ParameterLayout(model.info.graph).size;
    chosen.check_room(plan.device_bytes() + weight_bytes,
                      plan.host_bytes() + weight_bytes + (predictions ? PredictionsFile::kMemoryBytes : 0), placement);
    if (unread) {
      context.emplace(device, workers, placement, weight_bytes / 4);
      context->load_weights([&](std::span<float> values) { read_weights(*weights_in(*unread), model.info, values); });
    } else {
      context.emplace(device, workers, placement, std::exchange(model.weights, {}));
    }
    evaluator.emplace(*context, std::move(plan));
  });

  if (options.compute.device == DeviceKind::Auto || chosen.is_accelerator())
    note(fmt::format("evaluating on {}{}", device.describe(),
                     chosen.is_accelerator() && is_mostly_zeros(data) ? ", by the dense path" : ""));
  const auto evaluate = [&] {
    Progress progress("evaluating", data.samples());  // its bar must be gone before rows reach the same terminal
    return evaluator->evaluate(ranks, &progress, predictions ? &*predictions : nullptr);
  };
  std::optional<Metrics> metrics = evaluate();
  if (adopt_other_class_order(options, metrics, targets, ranks)) {
    together(ranks, [&] {
      if (predictions) predictions.emplace(data, model.info.preprocessing, ranks.size());
      evaluator.emplace(*context, EvaluationPlan(model.info, data, ranks, workers, options.compute, device));
    });
    metrics = evaluate();
  }
  if (predictions) on_root(ranks, [&] { predictions->write(options.predictions); });
  if (!metrics) return {};
  return {metrics_text(*metrics, targets), json_text(metrics_json(*metrics, targets))};
}

}  // namespace convoy
