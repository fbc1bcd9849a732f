#pragma once

#include "ingest/table/column_types.h"

namespace convoy {

/// Tells the user what became of every column, and warns of categories that look like typos. `names[field]` has the
/// final spelling of each name in the field's survey.
void report_columns(const TablePlan& plan, const TableSurvey& survey, const std::vector<FieldUse>& uses,
                    const std::vector<std::vector<std::string>>& names, const ShardOptions& options);

}  // namespace convoy
