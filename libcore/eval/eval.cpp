#include "eval/eval.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/io/console.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "comm/together.h"
#include "eval/eval_outputs.h"
#include "eval/evaluator.h"
#include "eval/layer_cut.h"
#include "eval/metrics.h"
#include "graph/parameters.h"
#include "job/placement/waste.h"
#include "model/class_order.h"
#include "model/hub_files.h"
#include "model/model_file.h"
#include "model/model_recipe.h"
#include "model/text_fit.h"
#include "model_source/build_model.h"
#include "model_source/ingredients.h"
#include "onnx/import/onnx_network.h"
#include "runtime/device_choice.h"
#include "runtime/shared_inputs.h"
#include "runtime/sparse_prefix_choice.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

/// Whether the model takes its preprocessing from the options, and its classes or targets from the data.
bool is_foreign(const EvalOptions& options) {
  return options.network || is_onnx_path(options.model) || is_hub_folder(options.model);
}

void check_eval_options(const EvalOptions& options) {
  if (std::ranges::count_if(options.data, is_standard_stream) + (is_standard_stream(options.model) ? 1 : 0) > 1) {
    throw usage_error("standard input can be the model or one data set, not more");
  }
  if (options.layer && options.npy.empty())
    throw usage_error("--layer goes with --npy", "add --npy FILE, which gets the layer's outputs");
  if (options.layer && !options.predictions.empty())
    throw usage_error("--layer stops the network at that layer, so there are no --predictions",
                      "run eval once for each");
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

void check_something_to_do(const EvalOptions& options, const Dataset& data, bool has_scores) {
  if (has_scores || !options.predictions.empty() || !options.npy.empty()) return;
  throw Error(fmt::format("{} has no labels, so there is nothing to score", data.name()),
              "add --predictions FILE (or -) to get the model's answers, or shard it again with its labels");
}

void check_network_has_targets(const EvalOptions& options, const Dataset& data) {
  if (!options.network || data.schema().targets.kind != TargetKind::None) return;
  check_something_to_do(options, data, false);
  throw Error(fmt::format("{} has no labels, and --model takes the classes or targets from the data", data.name()),
              "make a convoy model first, on data with labels and with the same scaling and size: `convoy train "
              "--model NETWORK --init FILE --lr 0 --steps 1`");
}

/// Applies --layer, and returns what cut_at_layer() does.
std::optional<std::vector<size_t>> cut_for_layer(const EvalOptions& options, Model& model, const Dataset& data) {
  if (!options.layer) return std::nullopt;
  std::optional<std::vector<size_t>> inputs = cut_at_layer(model, *options.layer, data);
  if (!inputs || !view_for_model(data, model.info.preprocessing, Cover::Sliding)->patch_grid()) return inputs;
  throw Error(fmt::format("the model slides a window over {}, and the outputs of an inner layer cannot be stitched",
                          data.name()),
              fmt::format("leave out --layer, or shard samples of the model's own shape, {}",
                          shape_text(model.info.preprocessing.input().form.shape)));
}

Model model_to_evaluate(const EvalOptions& options, const Dataset& data) {
  if (!is_foreign(options)) return read_model(open_model(options.model));
  // A folder may have a preset's name.
  const bool is_bare_folder = is_hub_folder(options.model) && !brings_weights(options.model.string());
  Model model = build_model({.network = options.network.value_or((is_bare_folder ? "./" : "") + options.model.string()),
                             .weights = options.network ? std::optional(options.model) : std::nullopt,
                             .scaling = options.scaling,
                             .images = options.images,
                             .last_layer = options.layer},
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

Outcome eval_outcome(const EvalOptions& options, const Metrics& metrics, const Targets& targets,
                     const Shape& array_shape) {
  const std::string array = fmt::format("wrote float32 {} to {}", shape_text(array_shape), output_name(options.npy));
  if (options.layer) return {array + '\n', json_text({{"samples", metrics.samples}, {"shape", array_shape}})};
  if (!options.npy.empty()) note(array);
  return {metrics_text(metrics, targets), json_text(metrics_json(metrics, targets))};
}

}  // namespace

Outcome evaluate_model(const EvalOptions& options, Communicator& ranks) {
  together(ranks, [&] { check_eval_options(options); });
  on_root(ranks, [&] {
    refuse_hub_name(options.model);
    check_eval_outputs(options);
  });
  const Dataset data = open_dataset_everywhere(ranks, options.data);
  together(ranks, [&] { check_network_has_targets(options, data); });
  Model model;
  std::optional<SafetensorsFile> unread;  // A lone process reads the weights straight into their place.
  on_root(ranks, [&] {
    if (ranks.size() == 1 && !is_foreign(options) && !options.layer) unread = open_model(options.model);
    model = unread ? Model{read_matching_info(*unread)} : model_to_evaluate(options, data);
  });
  broadcast_model(ranks, model);
  model.info.preprocessing.any_scale = options.scaling.any_scale;
  const std::optional<std::vector<size_t>> cut_inputs = together(ranks, [&] {
    model.info = fit_to_texts(std::move(model.info), data);
    check_something_to_do(options, data, can_score(model.info.preprocessing, data));
    return cut_for_layer(options, model, data);
  });
  const Placement placement =
      find_placement(ranks, options.compute.threads, options.compute.allows(Optimization::Pinning));
  warn_of_waste(ranks, placement.threads, "eval");
  const ChosenDevice chosen = choose_device(options.compute, ranks, placement);
  const Device& device = *chosen.device;

  Targets& targets = model.info.preprocessing.targets;
  std::optional<EvalOutputs> outputs;
  std::optional<ExecutionContext> context;
  std::optional<Evaluator> evaluator;
  WorkSplit workers;
  int64_t windows = 0;
  together(ranks, [&] {
    workers = evaluation_workers(chosen, placement.threads, model.info, data);
    EvaluationPlan plan(model.info, data, ranks, workers, options.compute, device, /*updates_rows=*/false,
                        /*wants_outputs=*/!options.npy.empty());
    plan.cut_inputs = cut_inputs;
    windows = plan.data.samples();
    outputs.emplace(options, model.info, plan, ranks);
    const int64_t weight_bytes = 4 * ParameterLayout(model.info.graph).size;
    chosen.check_room(plan.device_bytes() + weight_bytes, plan.host_bytes() + weight_bytes + outputs->memory_bytes(),
                      placement);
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
    Progress progress("evaluating", windows);  // its bar must be gone before rows reach the same terminal
    return evaluator->evaluate(ranks, &progress, outputs->empty() ? nullptr : &*outputs);
  };
  std::optional<Metrics> metrics = evaluate();
  if (adopt_other_class_order(options, metrics, targets, ranks)) {
    together(ranks, [&] {
      EvaluationPlan plan(model.info, data, ranks, workers, options.compute, device);
      outputs.emplace(options, model.info, plan, ranks);
      evaluator.emplace(*context, std::move(plan));
    });
    metrics = evaluate();
  }
  if (!outputs->empty()) on_root(ranks, [&] { outputs->finish(); });
  return metrics ? eval_outcome(options, *metrics, targets, outputs->array_shape()) : Outcome();
}

}  // namespace convoy
