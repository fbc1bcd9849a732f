#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/io/file.h"
#include "workdir/metrics_log.h"

// What `plot` draws, as read from a folder or a tool's JSON.

namespace convoy {

struct RunCurves {
  std::vector<LoggedStep> log;
  std::string monitor = "loss";
};

struct LinkTimes {
  struct Row {
    double bytes = 0;
    double microseconds = 0;
    double bus_gigabytes_per_second = 0;
  };
  std::vector<Row> rows;  ///< by size
};

struct SweepResults {
  struct Row {
    double number = 0;
    std::map<std::string, std::string> params;
    std::optional<double> value;
    std::string state;
  };
  std::string monitor;
  std::vector<Row> trials;
  std::map<std::string, std::vector<std::string>> listed;  ///< the values of each param that is a list
  std::map<std::string, bool> log_params;                  ///< whether each param that is a range has a log scale
};

struct Confusion {
  std::vector<std::string> classes;
  std::vector<std::vector<double>> counts;  ///< [true][predicted]; sums of weights if the samples have them
};

using PlotData = std::variant<RunCurves, LinkTimes, SweepResults, Confusion>;

struct PlotInput {
  std::string name;
  PlotData data;

  /// The kind of input in words, for messages: "a run", "a sweep" and so on.
  const char* kind() const;
};

/// Reads any kind of input, which it recognises by its content. Throws Error if there is nothing to draw.
PlotInput read_plot_input(const Path& path);

}  // namespace convoy
