#include "merge/merge_weights.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/machine.h"
#include "base/output_file.h"
#include "base/text.h"
#include "base/version.h"
#include "merge/compatibility.h"
#include "model/model_file.h"
#include "model/run_files.h"

namespace convoy {
namespace {

std::vector<Path> last_epoch_files(const Path& run, int64_t count) {
  if (!std::filesystem::exists(run))
    throw Error(fmt::format("there is no run folder {}", run.string()), "check the path");
  if (!std::filesystem::is_directory(run))
    throw usage_error(fmt::format("--last takes a run folder, and {} is a file", run.string()));
  const std::vector<Path> files = epoch_files_in(run);
  if (std::ssize(files) < count) {
    throw Error(fmt::format("--last {} is more than the {} in {}", count, count_text(std::ssize(files), "epoch file"),
                            run.string()),
                "`train` saves one at the end of each epoch, and keeps as many as --keep says");
  }
  return {files.end() - count, files.end()};
}

std::vector<Path> choose_inputs(const MergeOptions& options) {
  if (options.last && options.inputs.size() > 1) throw usage_error("--last takes one run folder");
  if (options.last) return last_epoch_files(options.inputs[0], *options.last);
  if (std::ranges::count_if(options.inputs, is_standard_stream) > 1)
    throw usage_error("standard input can be only one of the inputs");
  for (const Path& input : options.inputs) {
    if (!std::filesystem::is_directory(input)) continue;
    throw usage_error(fmt::format("{} is a folder", input.string()),
                      "add --last N to merge a run's last N epochs, or name the files");
  }
  return options.inputs;
}

Bytes mean_tensor(const std::vector<SafetensorsFile>& files, const TensorInfo& tensor) {
  if (!is_floating(tensor.dtype)) return files.back().read(tensor.name);
  std::vector<double> sums(element_count(tensor.shape));
  std::vector<double> values(sums.size());
  const auto is_nan = [](double value) { return std::isnan(value); };
  Bytes bytes;
  for (const SafetensorsFile& file : files) {
    bytes = file.read(tensor.name);
    decode_values(tensor.dtype, bytes.data(), values);
    if (std::ranges::any_of(values, is_nan)) {
      throw Error(fmt::format("tensor {} in {} holds NaN", in_quotes(tensor.name), file.name()),
                  "leave that input out: its training has diverged");
    }
    std::ranges::transform(sums, values, sums.begin(), std::plus());
    if (std::ranges::any_of(sums, is_nan)) {
      throw Error(fmt::format("tensor {} has infinities of both signs in {} and an earlier input",
                              in_quotes(tensor.name), file.name()),
                  "leave out the inputs whose training has diverged");
    }
  }
  for (double& sum : sums) sum /= static_cast<double>(files.size());
  encode_values(sums, tensor.dtype, bytes.data());
  return bytes;
}

/// That of the last input which convoy wrote, or else of the last input.
Metadata merged_metadata(const std::vector<SafetensorsFile>& files) {
  for (size_t i = files.size(); i-- > 0;) {
    std::optional<ModelInfo> info = read_model_info(files[i]);
    if (!info) continue;
    info->provenance.convoy = version();
    info->provenance.merged = std::ssize(files);
    info->provenance.score.reset();
    return to_metadata(*info);
  }
  return files.back().metadata();
}

}  // namespace

Outcome merge_weights(const MergeOptions& options) {
  const std::vector<Path> inputs = choose_inputs(options);
  check_output(options.output, options.force);
  allow_many_open_files();
  std::vector<SafetensorsFile> files;
  std::vector<std::string> names;
  for (const Path& input : inputs) names.push_back(files.emplace_back(input).name());
  check_mergeable(files);

  std::vector<Bytes> means;
  std::vector<TensorData> tensors;
  for (const TensorInfo& tensor : files.back().tensors())
    tensors.push_back({tensor, means.emplace_back(mean_tensor(files, tensor))});
  write_safetensors(options.output, tensors, merged_metadata(files));

  return {fmt::format("wrote the mean of {} to {}\n", list_text(names), output_name(options.output)),
          json_text({{"inputs", names}, {"output", options.output.string()}, {"tensors", tensors.size()}})};
}

}  // namespace convoy
