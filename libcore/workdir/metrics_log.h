#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file.h"
#include "base/io/json.h"

// Reads and formats the lines of a run's metrics.jsonl.

namespace convoy {

struct LoggedStep {
  int64_t step = 0;
  int64_t epoch = 0;
  double seconds = 0;
  double lr = 0;
  double loss = 0;
  bool is_validated = false;
  std::map<std::string, double> scores;  ///< the validation scores that are defined, by name
};

/// An option whose value changed when a job resumed the run.
struct OptionChange {
  std::string option;
  std::string from;
  std::string to;
  int64_t after_step = 0;
};

/// Formats one line of the log, without its newline. `scores` is null unless the step was validated.
std::string metrics_line(const LoggedStep& logged, const Json& scores, const std::vector<OptionChange>& changes = {});

/// The part of a log that a resumed job keeps.
struct KeptLog {
  std::string text;
  std::vector<LoggedStep> lines;
  std::optional<std::string> damage;  ///< the first fault in the part of the log written before the checkpoint
};

/// Keeps the valid lines up to `step`. `bytes` is the size that the log had when that step's checkpoint was saved.
KeptLog cut_metrics_log(std::string_view text, int64_t step, int64_t bytes);

/// Parses a log, leaving out a last line that a job is still writing. Throws an Error with `name` and the bad line.
std::vector<LoggedStep> parse_metrics_log(std::string_view text, const std::string& name);

/// Reads a log with parse_metrics_log(). Returns an empty list if the file does not exist yet.
std::vector<LoggedStep> read_metrics_log(const Path& file);

/// Like read_metrics_log(), but skips damaged lines.
std::vector<LoggedStep> read_valid_metrics(const Path& file);

/// Whether a higher value is better for `score`, which is a key of `eval`'s results.
bool is_better_higher(const std::string& score);

/// The best value of a score in the first `validations` validations.
std::optional<double> best_logged(const std::vector<LoggedStep>& log, const std::string& score,
                                  int64_t validations = INT64_MAX);

}  // namespace convoy
