#include "report/inspect.h"

#include "base/io/output_checks.h"
#include "cli/run_tool.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  InspectOptions options;
  Command command("inspect", "Describe a data set, a model, a run or a sweep.",
                  "  convoy inspect data/train --verify\n"
                  "  convoy inspect data/train --csv | head\n"
                  "  convoy inspect run/model.safetensors --json");
  command
      .option("PATH", options.paths, path("PATH"),
              "A data set, a safetensors or .onnx file, a run, a sweep, or - for stdin")
      .several()
      .required();
  command.flag("--verify", options.verify, "Test every checksum of a data set or run");
  command.group("Exporting a data set's samples, in their stored order");
  command.flag("--csv", options.csv, "Print the rows as CSV");
  command.option("--npy", options.npy, path("FILE"), "Write the decoded inputs as a NumPy array. Images are NCHW");
  command.option("--png", options.png, path("FILE"), "Draw the first 64 images on one sheet");
  command.flag("--force", options.force, "Overwrite the file of --npy or --png");
  Path on_stdout;
  command.writes_data_to(on_stdout);
  return run_tool(command, argc, argv, [&] {
    on_stdout = options.csv || is_standard_stream(options.png) ? "-" : options.npy;
    refuse_to_replace_inputs({options.npy, options.png}, {command.config_path()});
    return inspect(options);
  });
}
