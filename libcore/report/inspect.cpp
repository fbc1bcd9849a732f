#include "report/inspect.h"

#include <fmt/format.h>

#include "base/output_file.h"
#include "model/input_files.h"
#include "model/onnx_import/onnx_network.h"
#include "model/run_files.h"
#include "report/dataset_export.h"
#include "report/descriptions.h"
#include "search/ranking.h"
#include "search/sweep_files.h"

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

}  // namespace

Outcome inspect(const InspectOptions& options) {
  if ((options.csv ? 1 : 0) + (is_standard_stream(options.npy) ? 1 : 0) + (is_standard_stream(options.png) ? 1 : 0) >
      1) {
    throw usage_error("standard output can take only one of --csv, --npy and --png");
  }
  protect_inputs({options.npy, options.png}, options.paths);
  for (const Path& output : {options.npy, options.png}) {
    if (!output.empty()) check_output(output, options.force);
  }
  const Path& path = options.paths.front();
  std::vector<std::optional<File>> opened;
  if (options.paths.size() == 1 && (is_standard_stream(path) || !std::filesystem::is_directory(path))) {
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
  } else if (options.paths.size() == 1 && is_sweep_folder(path)) {
    refuse_exports(options);
    return describe_sweep(path);
  } else if (options.paths.size() == 1 && is_run_folder(path)) {
    refuse_exports(options);
    Outcome outcome = describe_run(path, options.verify);  // which checks the models
    if (std::filesystem::exists(path / kRoundsFile)) outcome = describe_rounds(path);
    return {outcome.text, outcome.json};
  }
  return inspect_dataset(Dataset(options.paths, std::move(opened)), options);
}

}  // namespace convoy
