#include "eval/eval.h"

#include "cli/compute_flags.h"
#include "cli/image_flags.h"
#include "cli/run_collective_tool.h"
#include "graph/presets/presets.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  EvalOptions options;
  Command command("eval", "Score a model on a data set, or write its predictions. Runs alone or under mpirun.",
                  "  convoy eval run --data data/test\n"
                  "  convoy eval run --data data/new --predictions new.csv\n"
                  "  convoy eval run --data data/new --npy embeddings.npy --layer flatten\n"
                  "  convoy merge-weights run --last 2 -o - | convoy eval - --data data/test --json");
  command
      .option("MODEL", options.model, path("MODEL"),
              "A model file, an .onnx file, a run, a Hugging Face folder, or - for stdin")
      .required();
  command
      .option("--data", options.data, path("DATASET"),
              "The data set to score. Data without labels needs --predictions or --npy")
      .several()
      .required();
  command.option("--predictions", options.predictions, path("FILE|DIR"),
                 "Write each sample's prediction to this CSV file, or to stdout with -. Masks go to a folder");
  command.option("--npy", options.npy, path("FILE"), "Write the network's raw outputs, such as logits, as one array");
  command.option("--layer", options.layer, text("NAME"), "Give --npy the output of this layer, such as embeddings");
  command.flag("--force", options.force, "Overwrite the output files if they exist");
  add_any_scale_flag(command, options.scaling);
  command.writes_data_to(options.predictions);
  command.writes_data_to(options.npy);
  command.group("Weights that convoy did not write");
  command.option("--model", options.network, name_or_path("NETWORK", preset_names()),
                 "The network that the weights belong to, as for train");
  add_scaling_options(command, options.scaling, "The input scaling that the weights were trained with");
  add_image_options(command, options.images);
  add_compute_options(command, options.compute);
  return run_collective_tool(command, argc, argv, [&](Communicator& ranks) { return evaluate_model(options, ranks); });
}
