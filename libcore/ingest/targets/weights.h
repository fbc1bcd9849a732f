#pragma once

#include <optional>
#include <string_view>

#include "ingest/table/table_file.h"

// The rules for a sample's weight. A reader puts it in Sample::weight, and names its column or array in
// ReadSettings::weight_name. Intake then sets Schema::has_weights.

namespace convoy {

/// Returns `weight`. Throws a BadSample that names no file or row if it is negative, NaN or too large for float32.
double checked_weight(double weight);

/// Like checked_weight(), for a table's cell. Thread-safe.
double parse_weight(std::string_view cell, const CellSyntax& syntax);

/// The column that --weight names, or else the one that --like has, unless it is absent or dropped. Throws a usage
/// Error if --weight names an absent column.
std::optional<size_t> find_weight_column(const TableFile& table, const ShardOptions& options);

/// Whether a column is called "weight", "sample_weight", "EventWeight" or the like.
bool is_weight_name(std::string_view name);

}  // namespace convoy
