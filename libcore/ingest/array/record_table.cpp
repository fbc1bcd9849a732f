#include "ingest/array/record_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "ingest/array/array_roles.h"
#include "ingest/array/record_source.h"

namespace convoy {
namespace {

constexpr size_t kNpyStartBytes = 4096;

/// The whole of each row of an array, as one field.
RecordField field_of_rows(const std::string& name, const ArrayHeader& header) {
  return {.name = name,
          .shape = Shape(header.shape.begin() + (header.shape.empty() ? 0 : 1), header.shape.end()),
          .type = header.element()};
}

std::vector<BundledField> fields_of_table(const BundledArray& table) {
  return table.columns.empty() ? std::vector<BundledField>{{table.name, field_of_rows("", table.header)}}
                               : table.columns;
}

bool has_field(const BundledArray& table, const std::string& name) {
  const auto is_named = [&](const RecordField& field) {
    return name == field.name || name.starts_with(field.name + '.');
  };
  return std::ranges::any_of(table.header.fields, is_named) ||
         std::ranges::any_of(table.columns, is_named, &BundledField::field);
}

bool is_stack_of_samples(const BundledArray& array, const std::vector<std::string>& companions) {
  return !array.problem && array.purpose == ArrayPurpose::Data && array.header.is_number() &&
         array.header.shape.size() > 1 && std::ranges::count(companions, array.name) == 0;
}

/// The tables that could be meant. None if the bundle is to be read as arrays.
std::vector<const BundledArray*> possible_tables(const ArrayBundle& bundle, const ShardOptions& options) {
  if (!options.arrays.empty()) {
    const BundledArray* array = options.arrays.size() == 1 ? bundle.find(options.arrays[0]) : nullptr;
    return array != nullptr && array->is_table() ? std::vector{array} : std::vector<const BundledArray*>();
  }
  const std::vector<std::string> named = named_array_roles(bundle, options).companions();
  std::vector<std::string> wanted = named;
  if (options.like && !options.like->input().columns.empty()) wanted.push_back(options.like->input().columns[0].name);
  std::vector<const BundledArray*> tables;
  std::vector<const BundledArray*> companions;
  bool has_other_samples = false;
  for (const BundledArray& array : bundle.arrays()) {
    has_other_samples |= is_stack_of_samples(array, named);
    if (array.is_table() && array.purpose == ArrayPurpose::Data)
      (std::ranges::count(named, array.name) > 0 ? companions : tables).push_back(&array);
  }
  if (tables.empty() && !has_other_samples) return companions;
  std::vector<const BundledArray*> fitting;
  std::ranges::copy_if(tables, std::back_inserter(fitting), [&](const BundledArray* table) {
    return std::ranges::any_of(wanted, [&](const std::string& name) { return has_field(*table, name); });
  });
  return !fitting.empty() || has_other_samples ? fitting : tables;
}

const BundledArray& only_table(const ArrayBundle& bundle, const ShardOptions& options) {
  if (!options.arrays.empty()) bundle.at(options.arrays[0]);
  const std::vector<const BundledArray*> tables = possible_tables(bundle, options);
  if (tables.size() == 1) return *tables[0];
  if (tables.empty()) {
    throw Error(fmt::format("{} has no table of records to read; it has {}", bundle.name(), bundle.listing()),
                "give inputs of one kind, or name the table with --array");
  }
  throw usage_error(fmt::format("{} has several tables; it has {}", bundle.name(), bundle.listing()),
                    fmt::format("say which, as in --array {}", printable(tables[0]->name)));
}

int64_t rows_of_records(const ArrayHeader& header) { return header.shape.empty() ? 1 : header.shape[0]; }

/// Throws a usage Error if a plain array has as many rows as the table, since the records may only describe it.
void check_table_is_meant(const ArrayBundle& bundle, const BundledArray& table, const ShardOptions& options) {
  if (!options.arrays.empty() || (options.like && options.like->input().kind == InputKind::Table)) return;
  const std::vector<std::string> named = named_array_roles(bundle, options).companions();
  for (const BundledArray& array : bundle.arrays()) {
    if (!is_stack_of_samples(array, named) || array.header.shape[0] != rows_of_records(table.header)) continue;
    throw usage_error(
        fmt::format("{} has a table and an array that could be the samples; it has {}", bundle.name(),
                    bundle.listing()),
        fmt::format(
            "pass --array {} for the table; or --array {}, with this file as --label-file or --regress-file too",
            printable(table.name), printable(array.name)));
  }
}

/// The table's own fields, and then the arrays beside it that the options name, such as its labels.
std::vector<BundledField> fields_with_companions(const ArrayBundle& bundle, const BundledArray& table,
                                                 const ShardOptions& options) {
  std::vector<BundledField> fields = fields_of_table(table);
  std::vector<std::string> added;
  for (const std::string& name : named_array_roles(bundle, options).companions()) {
    if (has_field(table, name) || bundle.find(name) == nullptr || std::ranges::count(added, name) > 0) continue;
    const BundledArray& array = bundle.at(name);
    const ArrayHeader& header = array.header_for(rows_of_records(table.header));
    if (rows_of_records(header) != rows_of_records(table.header)) {
      throw Error(fmt::format("{} has the shape {}, but {} has {}", bundle.place_of(name), shape_text(header.shape),
                              in_quotes(table.name), count_text(rows_of_records(table.header), "row")),
                  fmt::format("name arrays that belong together; it has {}", bundle.listing()));
    }
    if (array.columns.size() > 2) continue;  // a Series has one column, and perhaps an index
    fields.push_back(array.columns.empty() ? BundledField{name, field_of_rows(name, header)} : array.columns.back());
    fields.back().field.name = name;
    added.push_back(name);
  }
  return fields;
}

std::unique_ptr<TableSource> open_bundled_table(const std::shared_ptr<const ArrayBundle>& bundle,
                                                const Inputs& inputs) {
  const BundledArray& table = only_table(*bundle, inputs.options());
  const int64_t rows = rows_of_records(table.header);
  const auto data = std::ranges::count(bundle->arrays(), ArrayPurpose::Data, &BundledArray::purpose);
  const std::string description =
      fmt::format(" of records{}", data > 1 ? ", in a file that has " + bundle->listing() : "");
  return open_record_source({bundle->place_of(table.name), description, rows, inputs.options().encoding},
                            fields_with_companions(*bundle, table, inputs.options()), [&](const std::string& name) {
                              ArrayReader array = bundle->open(name, inputs.scratch(), rows);
                              array.keep_alive(bundle);
                              return array;
                            });
}

}  // namespace

bool holds_records(Format format, Inputs& inputs) {
  if (!is_bundle(format)) return starts_like_structured_npy(inputs.peek(0, kNpyStartBytes));
  const std::unique_ptr<ArrayBundle> bundle = open_bundle(format, inputs, 0);
  const std::vector<const BundledArray*> tables = possible_tables(*bundle, inputs.options());
  if (tables.size() == 1) check_table_is_meant(*bundle, *tables[0], inputs.options());
  return !tables.empty();
}

bool holds_records(const ArrayBundle& bundle, const ShardOptions& options) {
  return !possible_tables(bundle, options).empty();
}

std::unique_ptr<TableSource> open_record_table(Format format, Inputs& inputs, size_t input) {
  if (is_bundle(format)) return open_bundled_table(open_bundle(format, inputs, input), inputs);
  ArrayReader array = ArrayReader::open(inputs, input);
  if (!array.header().is_record())
    throw Error(fmt::format("{} is a plain array, and not a table", array.name()), "give inputs of one kind");
  return open_record_source({array.name(), " of records", rows_of_records(array.header()), inputs.options().encoding},
                            {{"", field_of_rows("", array.header())}},
                            [&](const std::string& /*name*/) { return std::move(array); });
}

}  // namespace convoy
