#pragma once

#include <map>
#include <vector>

#include "ingest/sample_sink.h"
#include "ingest/table/table_survey.h"

namespace convoy {

/// What becomes of a field.
enum class FieldUse : uint8_t { Number, Category, Target, FreeText, Counter, Empty };

/// Settles the fields that have both numbers and words, which may take more than one reading of the tables.
class MixedFields {
 public:
  /// Returns whether it changed a type in `plan`, so that the tables must be read again. Without --skip-bad, the first
  /// stray word of a column of numbers goes to `sink`, which throws it.
  bool settle(TablePlan& plan, const TableSurvey& survey, const ShardOptions& options, SampleSink& sink);

 private:
  struct FirstReading {
    Error stray;
    bool could_be_strays;
  };

  std::map<size_t, FirstReading> mixed_;
};

/// For each field, once none is left to settle.
std::vector<FieldUse> choose_field_uses(const TablePlan& plan, const TableSurvey& survey);

/// Throws a usage Error if the label's values are measurements rather than classes, and warns if they may be.
void check_label_values(const std::string& file, const Field& label, const FieldSurvey& survey,
                        const ShardOptions& options);

}  // namespace convoy
