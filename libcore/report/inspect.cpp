#include "report/inspect.h"

#include <fmt/format.h>

#include "base/io/output_checks.h"
#include "base/io/output_file.h"
#include "data/format/shard_reader.h"
#include "model/hub_files.h"
#include "model/safetensors_index.h"
#include "onnx/import/onnx_network.h"
#include "report/dataset_export.h"
#include "report/descriptions.h"
#include "workdir/input_files.h"
#include "workdir/ranking.h"
#include "workdir/run_files.h"
#include "workdir/sweep_files.h"

namespace convoy {
namespace {

Outcome inspect_dataset(const Dataset& data, const InspectOptions& options) {
  Outcome outcome = describe_dataset(data, options.verify);
  if (options.csv || !options.npy.empty() || !options.png.empty()) outcome.text.clear();
  if (!options.npy.empty()) outcome.text += write_npy(data, options.npy);
  if (!options.png.empty()) outcome.text += write_sheet(data, options.png);
  if (options.csv) print_csv(data);
  return outcome;
}

void refuse_exports(const InspectOptions& options) {
  if (!options.csv && options.npy.empty() && options.png.empty()) return;
  throw usage_error(
      fmt::format("--csv, --npy and --png take a data set, and {} is not one", input_name(options.paths[0])));
}

/// Whether the folder holds a model as Hugging Face's libraries save it.
bool holds_foreign_model(const Path& folder) {
  return !is_run_folder(folder) && shards_in(folder).empty() &&
         (std::filesystem::exists(folder / kFinalModelFile) || is_hub_folder(folder) || index_of_weights(folder));
}

/// Only the shards of a data set can be described together.
void refuse_several(const std::vector<Path>& paths) {
  for (const Path& path : paths) {
    const bool is_folder = std::filesystem::is_directory(path);
    const bool is_model = is_folder
                              ? holds_foreign_model(path)
                              : is_onnx_path(path) || path.extension() == ".safetensors" || index_of_weights(path);
    const bool is_sweep = is_folder && is_sweep_folder(path);
    if (!is_model && !is_sweep && !(is_folder && is_run_folder(path))) continue;
    throw usage_error(fmt::format("{} is {}, and inspect takes one of those at a time", path.string(),
                                  is_model   ? "a model"
                                  : is_sweep ? "a sweep"
                                             : "a run"),
                      "inspect each by itself; `convoy plot RUN1 RUN2` compares runs");
  }
}

}  // namespace

Outcome inspect(const InspectOptions& options) {
  if ((options.csv ? 1 : 0) + (is_standard_stream(options.npy) ? 1 : 0) + (is_standard_stream(options.png) ? 1 : 0) >
      1) {
    throw usage_error("standard output can take only one of --csv, --npy and --png");
  }
  protect_inputs({options.npy, options.png}, options.paths);
  check_output_name(options.npy, OutputFormat::Npy);
  check_output_name(options.png, OutputFormat::Png);
  for (const Path& output : {options.npy, options.png}) {
    if (!output.empty()) check_output(output, options.force);
  }
  const std::vector<Path> paths = with_parts_joined(options.paths);
  const Path& path = paths.front();
  const bool is_folder = !is_standard_stream(path) && std::filesystem::is_directory(path);
  std::vector<std::optional<File>> opened;
  if (paths.size() > 1) {
    refuse_several(paths);
  } else if (is_folder ? holds_foreign_model(path) : index_of_weights(path).has_value()) {
    refuse_exports(options);
    return is_hub_folder(path) ? describe_hub_folder(path) : describe_model(open_model(path));
  } else if (!is_folder) {
    if (is_onnx_path(path)) {
      refuse_exports(options);
      return describe_onnx(path);
    }
    File file = File::open_seekable(path);
    if (starts_like_safetensors(file) || path.extension() == ".safetensors") {
      refuse_exports(options);
      return describe_model(SafetensorsFile(std::move(file)));
    }
    opened.emplace_back(std::move(file));
  } else if (is_sweep_folder(path)) {
    refuse_exports(options);
    return describe_sweep(path);
  } else if (is_run_folder(path)) {
    refuse_exports(options);
    Outcome outcome = describe_run(path, options.verify);  // which checks the models
    if (std::filesystem::exists(path / kRoundsFile)) outcome = describe_rounds(path);
    return {outcome.text, outcome.json};
  }
  return inspect_dataset(Dataset(options.paths, std::move(opened)), options);
}

}  // namespace convoy
