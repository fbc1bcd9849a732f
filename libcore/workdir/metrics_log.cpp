#include "workdir/metrics_log.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr int kMetricsVersion = 1;
constexpr int64_t kLargestMetricsLog = int64_t{256} << 20;

double logged_number(const ParsedJson& line, const char* key) {
  if (!line.contains(key) || !line[key].is_number()) throw Error(fmt::format("it lacks the number \"{}\"", key));
  return line[key];
}

int64_t logged_count(const ParsedJson& line, const char* key) {
  const double count = logged_number(line, key);
  if (count < 1 || count > 1e18) throw Error(fmt::format("its \"{}\" is not a count", key));
  return std::llround(count);
}

LoggedStep logged_step(const ParsedJson& line) {
  if (line.contains("format_version") && line["format_version"] != kMetricsVersion)
    throw Error("its format is that of a newer convoy");
  LoggedStep logged{logged_count(line, "step"),     logged_count(line, "epoch"),
                    logged_number(line, "seconds"), logged_number(line, "lr"),
                    logged_number(line, "loss"),    line.contains("val") && line["val"].is_object()};
  if (!logged.is_validated) return logged;
  for (const auto& [key, value] : line["val"].items()) {
    if (value.is_number()) logged.scores[key] = value;
  }
  return logged;
}

Bytes bytes_of_log(const Path& file) {
  if (!std::filesystem::exists(file)) return {};
  File opened = File::open(file);
  if (opened.size() > kLargestMetricsLog) {
    throw Error(fmt::format("{} has over {}", file.string(), bytes_text(kLargestMetricsLog)),
                "make a copy with fewer lines, as by awk 'NR % 100 == 0'");
  }
  Bytes bytes(opened.size());
  bytes.resize(opened.read(bytes));  // the file may have shrunk: a job truncates a line that it could not finish
  return bytes;
}

}  // namespace

std::string metrics_line(const LoggedStep& logged, const Json& scores, const std::vector<OptionChange>& changes) {
  Json line{{"step", logged.step}, {"epoch", logged.epoch}, {"seconds", logged.seconds},        {"lr", logged.lr},
            {"loss", logged.loss}, {"val", scores},         {"format_version", kMetricsVersion}};
  const auto value_of = [](const std::string& text) { return parse_number(text) ? Json::parse(text) : Json(text); };
  for (const auto& [option, from, to, after_step] : changes)
    line["changed"].push_back(
        {{"option", option}, {"from", value_of(from)}, {"to", value_of(to)}, {"after_step", after_step}});
  return json_text(line);
}

KeptLog cut_metrics_log(std::string_view text, int64_t step, int64_t bytes) {
  KeptLog kept;
  int64_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (trim(line).empty()) continue;
    try {
      LoggedStep logged = logged_step(parse_json(line));
      if (logged.step > step) continue;
      kept.text.append(line).push_back('\n');
      kept.lines.push_back(std::move(logged));
    } catch (const Error& error) {
      // A job that was killed may have left half a line after the checkpoint's.
      if (!kept.damage && line.data() - text.data() < bytes)
        kept.damage = fmt::format("line {} is not a record of training: {}", number, error.what());
    }
  }
  if (!kept.damage && std::ssize(text) < bytes)
    kept.damage =
        fmt::format("it has {} of the {} that it had", count_text(std::ssize(text)), count_text(bytes, "byte"));
  return kept;
}

std::vector<LoggedStep> parse_metrics_log(std::string_view text, const std::string& name) {
  const std::vector<std::string_view> lines = split(text, '\n');
  std::vector<LoggedStep> log;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (trim(lines[i]).empty() || (i + 1 == lines.size() && !ParsedJson::accept(lines[i]))) continue;
    try {
      log.push_back(logged_step(parse_json(lines[i])));
    } catch (const Error& error) {
      throw Error(fmt::format("{}: line {} is not a record of training: {}", name, i + 1, error.what()),
                  "remove that line, or copy the file again");
    }
  }
  return log;
}

std::vector<LoggedStep> read_metrics_log(const Path& file) {
  return parse_metrics_log(text_of(bytes_of_log(file)), file.string());
}

std::vector<LoggedStep> read_valid_metrics(const Path& file) {
  return cut_metrics_log(text_of(bytes_of_log(file)), INT64_MAX, 0).lines;
}

bool is_better_higher(const std::string& score) {
  return score != "loss" && score != "mse" && score != "rmse" && score != "mae" && score != "perplexity";
}

std::optional<double> best_logged(const std::vector<LoggedStep>& log, const std::string& score, int64_t validations) {
  const bool higher_is_better = is_better_higher(score);
  std::optional<double> best;
  for (const LoggedStep& logged : log) {
    if (logged.is_validated && validations-- == 0) break;
    const auto found = logged.scores.find(score);
    if (found == logged.scores.end()) continue;
    if (!best || (higher_is_better ? found->second > *best : found->second < *best)) best = found->second;
  }
  return best;
}

}  // namespace convoy
