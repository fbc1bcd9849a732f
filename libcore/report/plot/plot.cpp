#include "report/plot/plot.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/io/console.h"
#include "base/io/output_checks.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "report/plot/charts.h"
#include "workdir/input_files.h"

namespace convoy {
namespace {

constexpr size_t kMostPlotInputs = 200;
// In the order of PlotData.
constexpr std::array kPlotKeys{"curves", "bandwidth", "sweep", "confusion"};
constexpr std::array kPlotSubjects{"learning curves", "bandwidth and time against message size", "a sweep's scores",
                                   "a confusion matrix"};

void check_plot_options(const PlotOptions& options) {
  const size_t inputs = options.inputs.size();
  if (inputs > kMostPlotInputs)
    throw usage_error(fmt::format("a plot can have {} inputs, and this has {}", kMostPlotInputs, inputs), "draw fewer");
  if (!options.labels.empty() && options.labels.size() != inputs) {
    throw usage_error(fmt::format("there are {} and {}", count_text(inputs, "input"),
                                  count_text(std::ssize(options.labels), "label")),
                      "give --label once for each input, in their order");
  }
  if (std::ranges::count_if(options.inputs, is_standard_stream) > 1)
    throw usage_error("standard input can be only one of the inputs");
  protect_inputs({options.output}, options.inputs);
  check_output_name(options.output, OutputFormat::Svg);
  if (!is_standard_stream(options.output)) check_output(options.output, options.force);
}

std::vector<PlotInput> read_plot_inputs(const PlotOptions& options) {
  std::vector<PlotInput> inputs;
  for (const Path& path : options.inputs) {
    const PlotInput& input = inputs.emplace_back(read_plot_input(path));
    if (input.data.index() == inputs[0].data.index()) continue;
    throw usage_error(fmt::format("{} is {}, and {} is {}", input_name(options.inputs[0]), inputs[0].kind(),
                                  input_name(path), input.kind()),
                      "draw one kind at a time");
  }
  for (size_t i = 0; i < options.labels.size(); ++i) inputs[i].name = options.labels[i];
  if (!std::holds_alternative<RunCurves>(inputs[0].data) && (options.x || !options.y.empty()))
    throw usage_error(
        fmt::format("--x and --y are for runs, and {} is {}", input_name(options.inputs[0]), inputs[0].kind()),
        "leave them out");
  if (inputs.size() > Pen::kDistinctPens) warn(fmt::format("past {} inputs, some look alike", Pen::kDistinctPens));
  return inputs;
}

void impose_scale(Figure& figure, PlotScale scale) {
  for (Panel& panel : figure.panels) {
    panel.y.kind = scale == PlotScale::Log ? AxisKind::Log : AxisKind::Linear;
    if (scale == PlotScale::Log && !spans_ratio(panel.values(&Spot::y), 1))
      warn(fmt::format("a log scale leaves out where {} is 0 or less", panel.y.label));
  }
}

std::string draw_inputs(const std::vector<PlotInput>& inputs, const PlotOptions& options) {
  const PlotData& first = inputs[0].data;
  if (const auto* confusion = std::get_if<Confusion>(&first)) {
    if (inputs.size() > 1)
      throw usage_error("a plot has room for one confusion matrix", "draw one result of eval at a time");
    return draw_confusion(*confusion, options.title);
  }
  Figure figure;
  if (std::holds_alternative<RunCurves>(first)) figure = chart_curves(inputs, options);
  if (std::holds_alternative<LinkTimes>(first)) figure = chart_links(inputs);
  if (std::holds_alternative<SweepResults>(first)) figure = chart_sweeps(inputs);
  if (options.scale != PlotScale::Auto) impose_scale(figure, options.scale);
  return draw_figure(figure, options.title, kPlotSubjects.at(first.index()));
}

}  // namespace

Outcome plot(const PlotOptions& options) {
  check_plot_options(options);
  const std::vector<PlotInput> inputs = read_plot_inputs(options);
  write_whole_file(options.output, bytes_of(draw_inputs(inputs, options)));
  std::vector<std::string> names;
  for (const PlotInput& input : inputs) names.push_back(input.name);
  const size_t kind = inputs[0].data.index();
  return {fmt::format("drew {} to {}\n", kPlotSubjects.at(kind), output_name(options.output)),
          json_text({{"kind", kPlotKeys.at(kind)}, {"labels", names}, {"output", options.output.string()}})};
}

}  // namespace convoy
