#include "report/export_onnx.h"

#include "cli/run_tool.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  ExportOptions options;
  Command command("export-onnx", "Write a model and its preprocessing as one ONNX file.",
                  "  convoy export-onnx run -o model.onnx\n"
                  "  convoy merge-weights run --last 3 -o - | convoy export-onnx - -o model.onnx");
  command.option("MODEL", options.model, path("MODEL"), "A model file, a run folder, or - for stdin").required();
  command.option("-o,--output", options.output, path("FILE"), "The ONNX file to write, or - for stdout").required();
  command.flag("--force", options.force, "Overwrite the output if it exists");
  command.writes_data_to(options.output);
  return run_tool(command, argc, argv, [&] { return export_onnx(options); });
}
