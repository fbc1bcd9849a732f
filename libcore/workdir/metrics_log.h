#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file.h"
#include "base/io/json.h"

// A run's metrics.jsonl.

namespace convoy {

struct LoggedStep {
  int64_t step = 0;
  int64_t epoch = 0;
  double seconds = 0;
  double rate = 0;
  double loss = 0;
  bool is_validated = false;
  std::map<std::string, double> scores;  ///< of the validation, those that are defined
};

/// An option that a job gave another value than its run had.
struct OptionChange {
  std::string option;
  std::string from;
  std::string to;
  int64_t after_step = 0;
};

/// Without its end of line. `scores` is null unless the step was validated.
std::string metrics_line(const LoggedStep& logged, const Json& scores, const std::vector<OptionChange>& changes = {});

/// What a job that resumes keeps of a log.
struct KeptLog {
  std::string text;
  std::vector<LoggedStep> lines;
  std::optional<std::string> damage;  ///< the first fault in the part that the checkpoint vouches for
};

/// The sound lines up to `step`. The log had `bytes` bytes when the checkpoint of that step was saved.
KeptLog cut_metrics_log(std::string_view text, int64_t step, int64_t bytes);

/// A last line that a job is still writing is left out. Throws Error, with `name` and the line at fault.
std::vector<LoggedStep> parse_metrics_log(std::string_view text, const std::string& name);

/// Empty if the file is not there yet.
std::vector<LoggedStep> read_metrics_log(const Path& file);

/// The same, but that it passes over damaged lines.
std::vector<LoggedStep> read_sound_metrics(const Path& file);

/// For a score's key in `eval`'s results.
bool is_better_higher(const std::string& score);

/// The best value of a score in the first `validations` validations.
std::optional<double> best_logged(const std::vector<LoggedStep>& log, const std::string& score,
                                  int64_t validations = INT64_MAX);

}  // namespace convoy
