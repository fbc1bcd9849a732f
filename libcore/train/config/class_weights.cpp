#include "train/config/class_weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

// Within these bounds, no ratio of two weights makes a float gradient underflow.
constexpr double kLeastClassWeight = 1e-9;
constexpr double kLargestClassWeight = 1e9;

constexpr const char* kClassWeightsHint = "write balanced, or a list such as cat=2,dog=0.5";

/// Counts the samples or pixels of each class by their weights, indexed by the model's class numbers.
std::vector<double> samples_by_class(const Targets& classes, const Dataset& data) {
  const std::vector<int32_t> numbers = match_typed_names(data.schema().targets.names, classes.names);
  const Statistics& statistics = data.statistics();
  std::vector<double> counts(classes.names.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] < 0) continue;
    counts[numbers[i]] +=
        data.schema().has_weights ? statistics.class_weights[i] : static_cast<double>(statistics.class_counts[i]);
  }
  return counts;
}

size_t find_weighted_class(std::string_view name, const Targets& classes) {
  if (const int32_t found = match_typed_names({std::string(name)}, classes.names)[0]; found >= 0) return found;
  throw usage_error(fmt::format("--class-weights names {}, which is not a class", in_quotes(name)),
                    "the classes are: " + list_text(classes.names));
}

/// A class's name may hold commas and equals signs, as in "<=50K", so an entry ends only after "=NUMBER".
std::vector<double> listed_weights(const std::string& text, const Targets& classes) {
  std::vector<double> weights(classes.names.size(), 1);
  std::vector<bool> is_named(weights.size());
  std::string entry;
  for (const std::string_view piece : split(text, ',')) {
    entry += piece;
    const size_t equals = entry.rfind('=');
    const std::optional<double> weight =
        equals == std::string::npos ? std::nullopt : parse_number(trim(std::string_view(entry).substr(equals + 1)));
    if (!weight) {
      entry += ',';
      continue;
    }
    const size_t label = find_weighted_class(std::string_view(entry).substr(0, equals), classes);
    if (is_named[label])
      throw usage_error(fmt::format("--class-weights names {} twice", in_quotes(classes.names[label])));
    const bool is_in_range = *weight >= kLeastClassWeight && *weight <= kLargestClassWeight;
    if (!is_in_range && *weight != 0)
      throw usage_error(
          fmt::format("--class-weights has {}, but a weight is 0, or from 1e-9 to 1e9", in_quotes(entry)));
    is_named[label] = true;
    weights[label] = *weight;
    entry.clear();
  }
  if (entry.empty()) return weights;
  throw usage_error(fmt::format("--class-weights {} is not a list of NAME=WEIGHT", in_quotes(text)), kClassWeightsHint);
}

}  // namespace

std::vector<float> choose_class_weights(const std::string& text, const Targets& classes, const Dataset& data) {
  if (classes.kind != TargetKind::Class) {
    throw usage_error(fmt::format("--class-weights does not fit {}, which has {}", data.name(), classes.describe()),
                      "leave it out");
  }
  const std::vector<double> counts = samples_by_class(classes, data);
  const bool is_balanced = text == "balanced";
  std::vector<double> weights = is_balanced ? std::vector<double>(counts.size()) : listed_weights(text, classes);
  for (size_t label = 0; label < counts.size(); ++label) {
    if (counts[label] == 0) {
      weights[label] = 0;
    } else if (is_balanced) {
      weights[label] = 1 / counts[label];
    }
  }
  const double largest = std::ranges::max(weights);
  if (largest == 0) {
    throw usage_error(fmt::format("--class-weights gives every sample of {} a weight of 0", data.name()),
                      "give some class a weight above 0");
  }
  std::vector<float> ratios(weights.size());
  std::ranges::transform(weights, ratios.begin(), [&](double weight) { return static_cast<float>(weight / largest); });
  return ratios;
}

}  // namespace convoy
