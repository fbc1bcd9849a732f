#pragma once

#include <vector>

#include "ingest/table/table_survey.h"

namespace convoy {

/// What becomes of a field.
enum class FieldUse : uint8_t { Number, Date, Category, Target, FreeText, Counter, Empty };

/// Gives fields the types, units and orders of dates that the survey shows. Returns whether that changed how a value is
/// read, so that the tables must be read again. Until the survey `is_whole`, it settles only what later rows could not
/// overturn. Throws Error for dates that could be read two ways.
bool settle_field_types(TablePlan& plan, const TableSurvey& survey, const ShardOptions& options, bool is_whole);

/// For each field, once none is left to settle. Throws Error for words that are neither categories, ids nor prose.
std::vector<FieldUse> choose_field_uses(const TablePlan& plan, const TableSurvey& survey);

/// Whether a field's numbers go up by about 1 from row to row.
bool counts_rows(const FieldSurvey& survey, int64_t rows);

/// Whether a field of numbers only names the rows. That takes a name that says so, since years and ages rise too.
bool is_row_counter(const Field& field, const FieldSurvey& survey, int64_t rows);

/// Throws a usage Error if the label's values are measurements rather than classes, and warns if they may be.
void check_label_values(const std::string& file, const Field& label, const FieldSurvey& survey,
                        const ShardOptions& options);

}  // namespace convoy
