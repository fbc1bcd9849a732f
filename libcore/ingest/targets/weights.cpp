#include "ingest/targets/weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.h"
#include "ingest/bad_sample.h"

namespace convoy {

double checked_weight(double weight) {
  if (weight >= 0 && weight <= std::numeric_limits<float>::max()) return weight + 0.0;  // -0 becomes 0
  if (std::isnan(weight))
    throw BadSample("the weight is missing", "give every sample one: 1 is the usual weight, and 0 counts for nothing");
  if (weight < 0 && std::isfinite(weight)) {
    throw BadSample(fmt::format("the weight {:g} is negative", weight),
                    "a loss with negative weights has no minimum; for Monte Carlo events, train on the weights' "
                    "absolute values or resample them to be positive, and keep the signs for your histograms");
  }
  throw BadSample(fmt::format("the weight {:g} is not a finite float32", weight), "correct it, or scale the weights");
}

double parse_weight(std::string_view cell, const CellSyntax& syntax) {
  const double weight = syntax.number(cell);
  if (!std::isnan(weight) || syntax.is_missing_number(cell)) return checked_weight(weight);
  throw BadSample(fmt::format("the weight {} is not a finite number", in_quotes(cell)),
                  syntax.needs_other_decimal(cell) ? "use one decimal mark throughout, or say which with --decimal"
                                                   : "correct it, or check that --weight names the right column");
}

std::optional<size_t> find_weight_column(const TableFile& table, const ShardOptions& options) {
  if (!options.weight.empty()) return table.column(options.weight, "--weight");
  if (!options.like || options.like->settings.weight_name.empty() || !options.weight_files.empty()) return std::nullopt;
  const std::optional<size_t> column = table.find_column(options.like->settings.weight_name);
  return std::ranges::count(table.columns_in(options.drop, "--drop"), column) > 0 ? std::nullopt : column;
}

bool is_weight_name(std::string_view name) {
  constexpr std::array<std::string_view, 6> kKinds{"", "sample", "event", "evt", "mc", "gen"};
  std::string loose = loose_column_name(name);
  if (loose.ends_with('s')) loose.pop_back();
  return std::ranges::any_of(kKinds, [&](std::string_view kind) { return loose == fmt::format("{}weight", kind); });
}

}  // namespace convoy
