#include "report/plot/plot_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "model/model_file.h"
#include "workdir/ranking.h"
#include "workdir/run_files.h"
#include "workdir/sweep_files.h"

namespace convoy {
namespace {

constexpr size_t kMostDrawnClasses = 200;
constexpr size_t kMostDrawnParams = 64;
constexpr const char* kPlotInputHint =
    "give a run, its metrics.jsonl, a sweep, or what allreduce-bench, sweep or eval prints with --json";

double figure_in(const ParsedJson& row, const char* key, size_t index) {
  if (row.contains(key) && row[key].is_number() && row[key] >= 0) return row[key];
  throw Error(fmt::format("result {} lacks the number \"{}\"", index + 1, key));
}

LinkTimes link_times_in(const ParsedJson& report) {
  LinkTimes times;
  const ParsedJson& results = report["results"];
  for (size_t i = 0; i < results.size(); ++i) {
    const LinkTimes::Row row{figure_in(results[i], "bytes", i), figure_in(results[i], "time_us", i),
                             figure_in(results[i], "busbw_gbytes_s", i)};
    if (row.bytes > 0) times.rows.push_back(row);
  }
  if (times.rows.empty()) throw Error("it has no results");
  std::ranges::stable_sort(times.rows, {}, &LinkTimes::Row::bytes);
  return times;
}

SweepResults sweep_results_in(const ParsedJson& report) {
  SweepResults results{report.value("monitor", "value")};
  for (const ParsedJson& param : report.value("params", ParsedJson::array())) {
    if (param.contains("values")) param["values"].get_to(results.listed[param.at("name")]);
    if (param.contains("log")) results.log_params[param.at("name")] = param["log"];
  }
  for (const ParsedJson& trial : report["trials"]) {
    const auto position = static_cast<double>(results.trials.size() + 1);
    if (!trial.contains("params") || !trial["params"].is_object() || !trial.contains("value") ||
        !(trial["value"].is_null() || trial["value"].is_number()))
      throw Error(fmt::format("trial {} lacks its \"params\", or a number or null as its \"value\"", position));
    if (trial["params"].size() > kMostDrawnParams)
      throw Error(fmt::format("trial {} has over {} params", position, kMostDrawnParams));
    SweepResults::Row row{trial.value("trial", position)};
    for (const auto& [name, value] : trial["params"].items())
      row.params[name] = value.is_string() ? value.get<std::string>() : value.dump();
    if (trial["value"].is_number()) row.value = trial["value"].get<double>();
    row.state = trial.value("state", row.value ? "finished" : "failed");
    if (!kTrialStateNames.find(row.state))
      throw Error(fmt::format("trial {} has the state {}, which is not one of: {}", position, in_quotes(row.state),
                              list_text(kTrialStateNames.all())));
    if (row.value || row.state == "failed") results.trials.push_back(row);
  }
  if (std::ranges::none_of(results.trials, [](const auto& row) { return row.value.has_value(); }))
    throw Error("none of its trials has a score", "`convoy inspect` says how far a sweep is");
  return results;
}

Confusion confusion_in(const ParsedJson& report) {
  const size_t classes = report.at("classes").size();
  if (classes > kMostDrawnClasses)
    throw Error(fmt::format("it has {}, and at most {} can be drawn", count_text(classes, "class"), kMostDrawnClasses),
                "read its \"confusion\" with jq");
  const bool is_weighted = report.value("weighted", false);
  const auto is_count = [&](const ParsedJson& cell) {
    constexpr double kLargestWeight = 1e300;  // a row's sum stays finite
    if (!cell.is_number() || cell < 0) return false;
    return is_weighted ? cell <= kLargestWeight : cell <= kMaxElements && cell == cell.get<int64_t>();
  };
  const auto is_row = [&](const ParsedJson& row) {
    return row.is_array() && row.size() == classes && std::all_of(row.begin(), row.end(), is_count);
  };
  const ParsedJson& rows = report["confusion"];
  if (classes == 0 || rows.size() != classes || !std::all_of(rows.begin(), rows.end(), is_row))
    throw Error("its \"confusion\" is not a count for each pair of its \"classes\"");
  return {report["classes"], rows};
}

PlotData data_in_json(const ParsedJson& report) {
  const auto has_list = [&](const char* key) { return report.contains(key) && report[key].is_array(); };
  try {
    if (has_list("results")) return link_times_in(report);
    if (has_list("trials")) return sweep_results_in(report);
    if (has_list("confusion")) return confusion_in(report);
  } catch (const ParsedJson::exception& error) {
    const std::string_view reason = error.what();
    throw Error(std::string(reason.substr(reason.find(' ') + 1)));
  }
  throw Error("it has no \"results\", \"trials\" or \"confusion\"");
}

PlotData data_in_report(const std::string& text, const std::string& name) {
  try {
    return data_in_json(parse_json(text));
  } catch (const Error& error) {
    throw Error(fmt::format("{} cannot be drawn: {}", name, error.what()),
                error.hint().empty() ? kPlotInputHint : error.hint());
  }
}

bool is_metrics_log(std::string_view text) {
  const std::string_view first = trim(text).substr(0, trim(text).find('\n'));
  return first.find("\"step\"") != std::string::npos && first.find("\"epoch\"") != std::string::npos &&
         first.find("\"lr\"") != std::string::npos;
}

RunCurves curves_of(std::vector<LoggedStep> log, const std::string& name) {
  if (log.empty())
    throw Error(fmt::format("{} has no metrics yet", name), "a run logs them after each epoch and each validation");
  return {std::move(log)};
}

RunCurves curves_of_run(const Path& run) {
  RunCurves curves = curves_of(read_metrics_log(run / kMetricsFile), run.string());
  if (!std::filesystem::exists(run / kBestModelFile)) return curves;
  if (const std::optional<ModelInfo> best = read_model_info(SafetensorsFile(run / kBestModelFile)))
    curves.monitor = best->provenance.monitor;
  return curves;
}

std::string name_of_input(Path path) {
  if (is_standard_stream(path)) return input_name(path);
  if (!path.has_filename()) path = path.parent_path();
  if (path.filename() == kMetricsFile && path.has_parent_path()) return path.parent_path().string();
  return (path.extension() == ".json" ? path.replace_extension() : path).string();
}

}  // namespace

const char* PlotInput::kind() const {
  return std::array{"a run", "a result of allreduce-bench", "a sweep", "a result of eval"}.at(data.index());
}

PlotInput read_plot_input(const Path& path) {
  const std::string name = name_of_input(path);
  if (is_standard_stream(path) || !std::filesystem::is_directory(path)) {
    const std::string text = read_text_file(path);
    if (is_metrics_log(text)) return {name, curves_of(parse_metrics_log(text, input_name(path)), input_name(path))};
    return {name, data_in_report(text, input_name(path))};
  }
  if (is_sweep_folder(path)) return {name, data_in_report(describe_sweep(path).json, path.string())};
  if (is_run_folder(path) || std::filesystem::exists(path / kMetricsFile)) return {name, curves_of_run(path)};
  throw Error(fmt::format("{} holds neither a run nor a sweep", path.string()), kPlotInputHint);
}

}  // namespace convoy
