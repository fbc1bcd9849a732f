#include "merge/merge_weights.h"

#include "cli/run_tool.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  MergeOptions options;
  Command command("merge-weights", "Average checkpoints of one network into one.",
                  "  convoy merge-weights run --last 3 -o final.safetensors\n"
                  "  convoy merge-weights a.safetensors b.safetensors -o - | convoy eval - --data data/val");
  command.option("INPUT", options.inputs, path("FILE"), "Checkpoints, oldest first, or a run folder with --last")
      .several()
      .required();
  command.option("-o,--output", options.output, path("FILE"), "Model to write, or - for stdout").required();
  command.option("--last", options.last, whole_number(1), "Take the run's last N epoch files");
  command.flag("--force", options.force, "Replace the output if it exists");
  command.writes_data_to(options.output);
  return run_tool(command, argc, argv, [&] { return merge_weights(options); });
}
