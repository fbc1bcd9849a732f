#include "ingest/records/arrow/arrow_columns.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include <map>
#include <nlohmann/json.hpp>

#include "ingest/records/arrow/arrow_values.h"
#include "ingest/records/flattening.h"

namespace convoy {
namespace {

const arrow::DataType& stored_type(const arrow::DataType& type) {
  if (type.id() == arrow::Type::EXTENSION)
    return stored_type(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  if (type.id() == arrow::Type::DICTIONARY)
    return stored_type(*static_cast<const arrow::DictionaryType&>(type).value_type());
  return type;
}

std::string metadata_value(const std::shared_ptr<const arrow::KeyValueMetadata>& metadata, std::string_view key) {
  return metadata ? metadata->Get(key).ValueOr(std::string()) : std::string();
}

/// The levels of pandas' index. Each is the name of a field, or describes a range.
nlohmann::json pandas_index_levels(const arrow::Schema& schema) {
  nlohmann::json pandas = nlohmann::json::parse(metadata_value(schema.metadata(), "pandas"), nullptr, false);
  return pandas.is_object() && pandas["index_columns"].is_array() ? std::move(pandas["index_columns"])
                                                                  : nlohmann::json::array();
}

class ColumnFinder {
 public:
  ColumnFinder(const ParquetRequest& request, const ArrowFile& first)
      : request_(request), schema_(first.schema()), rows_(first.rows()), is_added_(schema_.num_fields()) {}

  std::vector<ArrowColumn> find() {
    for (nlohmann::json& level : pandas_index_levels(schema_)) {
      if (level.is_string()) add_field(schema_.GetFieldIndex(level.get<std::string>()));
      if (level.is_object()) add_range(level);
    }
    add_field(schema_.GetFieldIndex("__index_level_0__"));
    for (int i = 0; i < schema_.num_fields(); ++i) add_field(i);
    for (int i = 0; i < std::ssize(request_.partition_keys); ++i) {
      const std::string& key = request_.partition_keys[i];
      if (schema_.GetFieldIndex(key) < 0) columns_.push_back({key, ArrowColumn::Origin::Partition, i});
    }
    return std::move(columns_);
  }

 private:
  /// Tools that filter or split a table leave its metadata as it was, so the range must fit the rows.
  void add_range(nlohmann::json& range) {
    const auto is_small = [&](const char* key) {
      return range[key].is_number_integer() && std::abs(range[key].get<double>()) < 0x1p53;
    };
    if (!range["name"].is_string() || !is_small("start") || !is_small("stop") || !is_small("step")) return;
    const int64_t start = range["start"];
    const int64_t step = range["step"];
    const double steps = (range["stop"].get<double>() - static_cast<double>(start)) / static_cast<double>(step);
    const std::string name = range["name"];
    if (request_.parts.size() > 1 || std::ceil(steps) != static_cast<double>(rows_) || schema_.GetFieldIndex(name) >= 0)
      return;
    columns_.push_back({.name = name, .origin = ArrowColumn::Origin::Range, .range_start = start, .range_step = step});
  }

  void add_field(int index) {
    if (index < 0 || is_added_[index]) return;
    is_added_[index] = true;
    const arrow::Field& field = *schema_.field(index);
    const bool is_unnamed = field.name().starts_with("__index_level_") || field.name() == "__null_dask_index__";
    add_value(field, {.name = is_unnamed ? "" : field.name(), .index = index});
  }

  void add_value(const arrow::Field& field, ArrowColumn column) {
    const arrow::DataType& type = stored_type(*field.type());
    spend_name(column);
    if (is_in_drop_lists(column.name, request_.drop)) {
      column.origin = ArrowColumn::Origin::Blank;
    } else if (metadata_value(field.metadata(), "ARROW:extension:name") == "pandas.period") {
      column.problem = Error(fmt::format("the column {} holds pandas' periods", in_quotes(column.name)),
                             fmt::format("make dates of them with to_timestamp(), or {}", drop_hint(column.name)));
    } else if (column.path.size() == kMaxNestingDepth && type.num_fields() > 0) {
      column.problem = Error(fmt::format("the column {}: {}", in_quotes(column.name), nesting_error().what()),
                             drop_hint(schema_.field(column.index)->name()));
    } else if (type.id() == arrow::Type::STRUCT && type.num_fields() > 0) {
      for (const std::shared_ptr<arrow::Field>& member : type.fields())
        add_value(*member, inside(column, member->name(), {column.name, false, type.num_fields(), member->name()}));
      return;
    } else if (is_list_type(type)) {
      const int64_t length = list_length(field, column);
      for (int64_t item = 0; item < length; ++item)
        add_value(*type.field(0), inside(column, std::to_string(item), {column.name, true, length, {}, item}));
      if (length > 0) return;
      column.origin = ArrowColumn::Origin::Blank;
    }
    columns_.push_back(std::move(column));
  }

  void spend_name(const ArrowColumn& column) {
    try {
      budget_.spend(column.name, schema_.field(column.index)->name());
    } catch (const Error& error) {
      throw error.at(request_.name);
    }
    if (!is_utf8(column.name)) {
      throw Error(fmt::format("{}: the name of the column {} is not UTF-8", request_.name, in_quotes(column.name)),
                  "download, copy or write it again");
    }
  }

  static ArrowColumn inside(ArrowColumn column, std::string_view key, NestingStep step) {
    column.name += fmt::format(".{}", key);
    column.path.push_back(std::move(step));
    return column;
  }

  /// The length of the first list that is not empty, or 0. Lists inside the items of another share one length.
  int64_t list_length(const arrow::Field& field, const ArrowColumn& column) {
    int64_t& length = list_lengths_[&field];
    if (length > 0) return length;
    std::vector<bool> wanted(schema_.num_fields());
    wanted[column.index] = true;
    PartReader reader(request_, schema_, std::move(wanted), 1);
    while (length == 0) {
      const std::optional<PartRows> rows = reader.next();
      if (!rows) break;
      length = ArrowValues(*rows, column).first_list_length();
    }
    return length;
  }

  const ParquetRequest& request_;
  const arrow::Schema& schema_;
  int64_t rows_;
  std::vector<bool> is_added_;
  std::vector<ArrowColumn> columns_;
  std::map<const arrow::Field*, int64_t> list_lengths_;
  NameBudget budget_;
};

}  // namespace

std::vector<ArrowColumn> find_arrow_columns(const ParquetRequest& request, const ArrowFile& first) {
  if (first.schema().num_fields() == 0)
    throw Error(fmt::format("{} has no columns", request.name), "check that it is the file you meant");
  return ColumnFinder(request, first).find();
}

}  // namespace convoy
