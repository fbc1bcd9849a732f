#include "hub/export_hf.h"

#include "cli/run_tool.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  ExportHfOptions options;
  Command command("export-hf", "Write a model that was trained from a Hugging Face folder as such a folder.",
                  "  convoy export-hf run -o tuned\n"
                  "  convoy merge-weights run --last 3 -o - | convoy export-hf - -o tuned");
  command.option("MODEL", options.model, path("MODEL"), "A model file, a run folder, or - for stdin").required();
  command.option("-o,--output", options.output, path("DIR"), "The folder to write, which must be new or empty")
      .required();
  return run_tool(command, argc, argv, [&] { return export_hf(options); });
}
