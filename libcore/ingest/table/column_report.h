#pragma once

#include "ingest/table/column_types.h"

namespace convoy {

/// Tells the user what became of every column, and warns of categories that look like slips of the pen.
void report_columns(const TablePlan& plan, const TableSurvey& survey, const std::vector<FieldUse>& uses);

}  // namespace convoy
