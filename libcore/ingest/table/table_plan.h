#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ingest/table/dates.h"
#include "ingest/table/table_file.h"

namespace convoy {

class TextTokenizer;

enum class FieldType : uint8_t {
  Unknown,   ///< becomes numbers if the column has no words, and categories if it has no numbers
  Mixed,     ///< the column has both numbers and words, so its numbers are read as words
  Number,    ///< a word makes a bad sample
  Date,      ///< with or without a time; anything else makes a bad sample
  Time,      ///< a time of day; anything else makes a bad sample
  Category,  ///< categories, even if no value repeats
  Label,
  Target,  ///< a number to predict
};

/// A column whose values are read.
struct Field {
  std::string name;
  FieldType type = FieldType::Unknown;
  bool is_inferred = false;  ///< neither an option nor --like gave its type; for a label, --categorical did not name it
  bool is_index = false;     ///< the first column, left unnamed by the header
  std::string unit;          ///< the unit that may follow the numbers
  DateSpelling dates;

  bool has_dates() const { return type == FieldType::Date || type == FieldType::Time; }
  bool is_feature() const { return type != FieldType::Label && type != FieldType::Target; }
};

/// What to read from the tables, as far as the options and the first header show.
struct TablePlan {
  std::vector<Field> fields;  ///< the possible features, then the class or the numbers to predict
  TargetKind target_kind = TargetKind::None;
  std::vector<std::string> labels;     ///< the columns of several labels
  std::vector<std::string> texts;      ///< the columns of --text, which take the place of features
  TextTokenizer* tokenizer = nullptr;  ///< for `texts`
  std::string weight;
  std::string id;
  std::string group;
  std::vector<std::string> columns;      ///< all the columns of the first table
  std::vector<int32_t> field_of_column;  ///< an index into `fields`, or -1
  bool needs_doubles = false;            ///< some field would lose too much precision in float32
  bool follows_like = false;             ///< the features are those of --like, in its order
};

/// Where one table has the columns of a plan.
struct TableBinding {
  std::vector<size_t> fields;
  std::vector<size_t> labels;
  std::vector<size_t> texts;
  std::optional<size_t> weight;
  std::optional<size_t> id;
  std::optional<size_t> group;
  std::vector<CellUse> uses;       ///< for each column of the table
  std::vector<std::string> extra;  ///< the table's columns that the first table lacks
};

/// For each of `wanted`, its index in `names` or -1. An exact match comes before a loose one.
std::vector<int32_t> match_column_names(std::vector<std::string> wanted, std::vector<std::string> names);

/// Throws a usage Error for a column that is absent or has two roles.
TablePlan plan_table(const TableFile& first, const ShardOptions& options);

/// Throws Error if `file` lacks a column.
TableBinding bind_table(const TablePlan& plan, const TableFile& file, const ShardOptions& options);

}  // namespace convoy
