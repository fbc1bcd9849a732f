#include "merge/merge_weights.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/compute_flags.h"
#include "cli/run_tool.h"

namespace convoy::cli {
namespace {

Syntax<std::vector<double>> ratio_list() {
  const auto parse = [](const std::string& value) {
    std::vector<double> ratios;
    for (const std::string_view item : split(value, ',')) {
      const std::optional<double> ratio = parse_number(trim(item));
      if (!ratio) throw usage_error("is not a list of numbers", "write it as 2,1,1");
      ratios.push_back(*ratio);
    }
    return ratios;
  };
  return {"R,R,...", parse,
          [](const std::vector<double>& ratios) { return fmt::format("\"{}\"", fmt::join(ratios, ",")); }};
}

Syntax<DType> float_type() {
  static constexpr std::array kTypes{DType::F32, DType::BF16, DType::F16};
  const Syntax<size_t> index = word_index({"f32", "bf16", "f16"});
  return {index.placeholder, [index](const std::string& word) { return kTypes.at(index.parse(word)); },
          [index](DType dtype) { return index.to_toml(std::ranges::find(kTypes, dtype) - kTypes.begin()); },
          index.choices};
}

}  // namespace
}  // namespace convoy::cli

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  MergeOptions options;
  Command command("merge-weights", "Average checkpoints of one network into one model.",
                  "  convoy merge-weights run --last 3 -o final.safetensors\n"
                  "  convoy merge-weights trial-*/best.safetensors --greedy data/val -o soup.safetensors\n"
                  "  convoy merge-weights a.safetensors b.safetensors --ratios 3,1 -o mean.safetensors");
  command
      .option("INPUT", options.inputs, path("FILE"),
              "Checkpoints or Hugging Face folders, oldest first, or a run with --last or --best")
      .several()
      .required();
  command
      .option("-o,--output", options.output, path("FILE"),
              "The model file to write, or - for stdout; a folder if the inputs are Hugging Face folders")
      .required();
  command.option("--last", options.last, whole_number(1), "Average the run's last N epoch files").excludes("--best");
  command
      .option("--best", options.best, whole_number(1), "Average the run's N checkpoints with the best monitored score")
      .excludes("--last");
  command.option("--dtype", options.dtype, float_type(), "The float type of the output (default: that of the inputs)");
  command
      .option("--recompute-bn", options.recompute_bn, path("DATASET"),
              "Recompute the running statistics of the batch norms on this data set")
      .several();
  command.flag("--unrelated", options.unrelated, "Allow models that started from different initial weights");
  command.flag("--any-scale", options.any_scale, "Accept data whose scale differs from that of the training data");
  command.flag("--force", options.force, "Overwrite the output if it exists");
  command.writes_data_to(options.output);
  command.group("How much each input counts (default: all count equally)");
  command.option("--ratios", options.ratios, ratio_list(), "Weight the inputs in these ratios, such as 2,1,1");
  command.option("--ema", options.ema, shown_as("DECAY", non_negative_number()),
                 "Take an exponential moving average of the inputs, with this decay");
  command
      .option("--greedy", options.greedy, path("DATASET"),
              "Keep an input only if it improves the score on this data set")
      .several();
  command.option("--monitor", options.monitor, shown_as("KEY", choice(kScoreNames)),
                 "The score that --greedy compares (default: the one that the run monitored, or loss)");
  add_compute_options(command, options.compute);
  return run_tool(command, argc, argv, [&] { return merge_weights(options); });
}
