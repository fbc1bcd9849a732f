#include "report/plot/plot.h"

#include "cli/run_tool.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  PlotOptions options;
  Command command("plot", "Draw learning curves, a sweep, bandwidth or a confusion matrix as SVG.",
                  "  convoy plot run1 run2 --label Adam --label SGD -o curves.svg\n"
                  "  convoy plot search -o search.svg\n"
                  "  mpirun -np 2 convoy allreduce-bench -b 8 -e 128M -f 2 --json | convoy plot - -o link.svg");
  command
      .option("INPUT", options.inputs, path("PATH"),
              "Runs, sweeps, or the --json output of allreduce-bench, sweep or eval")
      .several()
      .required();
  command.option("-o,--output", options.output, path("FILE"), "SVG file to write, or - for stdout").required();
  command.option("--label", options.labels, text("TEXT"), "An input's name in the legend. Give one for each input");
  command.option("--title", options.title, text("TEXT"), "A title above the plot");
  command.option("--x", options.x, choice(kCurveAxisNames),
                 "The x axis for runs (default: epoch, or step within the first epoch)");
  command.option("--y", options.y, text("KEY"),
                 "The y axis for runs: loss, lr or a score of eval. Repeat it for more panels");
  command.option("--scale", options.scale, choice(kPlotScaleNames), "The scale of the y axes");
  command.flag("--force", options.force, "Overwrite the output if it exists");
  command.writes_data_to(options.output);
  return run_tool(command, argc, argv, [&] { return plot(options); });
}
