#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ingest/table/dates.h"
#include "ingest/table/table_file.h"

namespace convoy {

enum class FieldType : uint8_t {
  Unknown,   ///< numbers if it has no words, and categories if it has no numbers
  Mixed,     ///< was found to have both, so its numbers are read as words
  Number,    ///< a word makes a bad sample
  Date,      ///< with or without a time; anything else makes a bad sample
  Time,      ///< of day, likewise
  Category,  ///< however many there are
  Label,
  Target,  ///< a number to predict
};

/// A column whose values are read.
struct Field {
  std::string name;
  FieldType type = FieldType::Unknown;
  bool is_inferred = false;  ///< neither an option nor --like gave its type; for a label, --categorical did not name it
  bool is_index = false;     ///< the first column, left unnamed by the header
  std::string unit;          ///< that may follow its numbers
  DateSpelling dates;

  bool has_dates() const { return type == FieldType::Date || type == FieldType::Time; }
  bool is_feature() const { return type != FieldType::Label && type != FieldType::Target; }
};

/// What to take from the tables, as far as the options and the first header tell.
struct TablePlan {
  std::vector<Field> fields;  ///< the features that there may be, then the targets
  TargetKind target_kind = TargetKind::None;
  std::string id;
  std::string group;
  std::vector<std::string> columns;      ///< all those of the first table
  std::vector<int32_t> field_of_column;  ///< or -1
  bool needs_doubles = false;            ///< float32 would blur the values of some field
  bool follows_like = false;             ///< the features are those of --like, in its order
};

/// Where one table has the columns of a plan.
struct TableBinding {
  std::vector<size_t> fields;
  std::optional<size_t> id;
  std::optional<size_t> group;
  std::vector<CellUse> uses;       ///< of each of its columns
  std::vector<std::string> extra;  ///< its columns that the first table lacks
};

/// Throws a usage Error for a column that is absent or has two roles.
TablePlan plan_table(const TableFile& first, const ShardOptions& options);

/// Throws Error if `file` lacks a column.
TableBinding bind_table(const TablePlan& plan, const TableFile& file, const ShardOptions& options);

}  // namespace convoy
