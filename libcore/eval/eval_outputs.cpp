#include "eval/eval_outputs.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/output_checks.h"
#include "base/unicode.h"
#include "eval/outputs_array.h"
#include "eval/predictions_file.h"
#include "eval/predictions_folder.h"
#include "workdir/input_files.h"

namespace convoy {
namespace {

std::vector<Path> eval_inputs(const EvalOptions& options) {
  std::vector<Path> inputs = options.data;
  inputs.insert(inputs.end(), {options.model, options.network.value_or("")});
  return inputs;
}

bool has_csv_name(const Path& path) { return fold_case(path.extension().string()) == ".csv"; }

void check_csv_path(const EvalOptions& options) {
  check_output_name(options.predictions, OutputFormat::Csv);
  // Unlike a model, CSV may go to a terminal.
  if (!is_stream(options.predictions)) check_output(options.predictions, options.force);
}

/// All ranks must agree, so this goes by the name alone.
bool predicts_into_folder(const Path& path, const Preprocessing& model) {
  if (!model.targets.per_pixel) return false;
  const bool names_csv = has_csv_name(path) || is_standard_stream(path) || path.native().starts_with("/dev/fd/") ||
                         path.parent_path() == "/dev";
  if (names_csv && model.reconstructs_input) return false;
  if (!names_csv && path.extension() != ".npy" && path.extension() != ".png") return true;
  throw usage_error(
      fmt::format("the model predicts each pixel, so --predictions needs a folder, not {}", output_name(path)),
      "name a folder, which gets a file for each sample; or use --npy for one array");
}

}  // namespace

void check_eval_outputs(const EvalOptions& options) {
  protect_inputs({options.predictions, options.npy}, eval_inputs(options));
  if (has_csv_name(options.predictions)) check_csv_path(options);
  if (options.npy.empty()) return;
  const auto resolved = [](const Path& path) {
    return is_stream(path) ? path : std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  };
  if (!options.predictions.empty() && resolved(options.predictions) == resolved(options.npy))
    throw usage_error(fmt::format("--predictions and --npy both name {}", output_name(options.npy)),
                      "give each a name of its own");
  check_output_name(options.npy, OutputFormat::Npy);
  check_output(options.npy, options.force);
}

EvalOutputs::EvalOutputs(const EvalOptions& options, const ModelInfo& model, const EvaluationPlan& plan,
                         const Communicator& ranks)
    : view_(plan.view) {
  if (!options.npy.empty()) {
    auto array = std::make_unique<OutputsArray>(*view_, infer_shapes(model.graph).back(), options.npy);
    array_shape_ = array->shape();
    sinks_.push_back(std::move(array));
  }
  if (options.predictions.empty()) return;
  if (predicts_into_folder(options.predictions, model.preprocessing)) {
    auto folder = std::make_unique<PredictionsFolder>(*view_, model.preprocessing, options.predictions);
    if (ranks.is_root()) folder->prepare(eval_inputs(options), options.force);
    sinks_.push_back(std::move(folder));
    return;
  }
  if (ranks.is_root()) check_csv_path(options);
  sinks_.push_back(std::make_unique<PredictionsFile>(*view_, model.preprocessing, options.predictions, ranks.size()));
}

// No other kind of output needs more than the CSV.
int64_t EvalOutputs::memory_bytes() const { return std::ssize(sinks_) * PredictionsFile::kMemoryBytes; }

void EvalOutputs::add(const Batch& batch, int64_t index, const Answer& answer) {
  for (const auto& sink : sinks_) sink->add(batch, index, answer);
}

bool EvalOutputs::wants_probabilities() const { return std::ranges::any_of(sinks_, &AnswerSink::wants_probabilities); }

bool EvalOutputs::is_full() const { return std::ranges::any_of(sinks_, &AnswerSink::is_full); }

void EvalOutputs::gather(Communicator& ranks) {
  for (const auto& sink : sinks_) sink->gather(ranks);
}

void EvalOutputs::finish() {
  for (const auto& sink : sinks_) sink->finish();
}

}  // namespace convoy
