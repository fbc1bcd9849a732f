#pragma once

#include <vector>

#include "ingest/table/table_survey.h"

namespace convoy {

/// What a field becomes in the data set. FreeText, Counter and Empty fields are dropped.
enum class FieldUse : uint8_t { Number, Date, Category, Target, FreeText, Counter, Empty };

/// Gives the fields the types, units and date orders that the survey shows. Returns true if that changed how a value is
/// read, so that the tables must be read again. `is_whole` says that the survey covers all rows; until then, only what
/// later rows cannot overturn is settled. Throws Error for ambiguous dates.
bool settle_field_types(TablePlan& plan, const TableSurvey& survey, const ShardOptions& options, bool is_whole);

/// Chooses each field's use, once all types are settled. Throws Error for words that are not categories, ids or prose.
std::vector<FieldUse> choose_field_uses(const TablePlan& plan, const TableSurvey& survey);

/// Whether a field's numbers go up by about 1 from row to row.
bool counts_rows(const FieldSurvey& survey, int64_t rows);

/// Whether a numeric field only numbers the rows. Its name must say so too, since years and ages also rise.
bool is_row_counter(const Field& field, const FieldSurvey& survey, int64_t rows);

/// Throws a usage Error if the label's values are measurements rather than classes, and warns if they may be.
void check_label_values(const std::string& file, const Field& label, const FieldSurvey& survey,
                        const ShardOptions& options);

}  // namespace convoy
