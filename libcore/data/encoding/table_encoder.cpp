#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/io/console.h"
#include "base/text.h"
#include "data/encoding/input_encoder.h"
#include "data/encoding/table_columns.h"

namespace convoy {
namespace {

/// How one of the model's columns is made from one of the data's.
struct ColumnRule {
  int32_t source = 0;
  int64_t categories = 0;       ///< how many categories the model has; 0 for numbers
  std::vector<int32_t> places;  ///< the model's index for each of the data's categories, or -1
  std::vector<Cycle> cycles;
  double offset = 0;
  float fill = 0;
  float mean = 0;
  float deviation = 1;
  bool has_indicator = false;

  /// Where the one-hot has its 1, or -1.
  int32_t place_of(double value) const {
    const bool is_listed = categories > 0 && value >= 0 && value < static_cast<double>(places.size());
    return is_listed ? places[static_cast<size_t>(value)] : -1;
  }

  /// The column's inputs after its one-hot.
  int64_t numbers() const {
    int64_t count = (categories == 0 ? 1 : 0) + (has_indicator ? 1 : 0);
    for (const Cycle& cycle : cycles) count += cycle.features();
    return count;
  }

  /// Returns the end of what it wrote.
  float* write_numbers(double value, float* values) const {
    const bool missing = std::isnan(value);
    if (categories == 0) *values++ = ((missing ? fill : static_cast<float>(value - offset)) - mean) / deviation;
    for (const Cycle& cycle : cycles) {
      cycle.encode(value, values);
      values += cycle.features();
    }
    if (has_indicator) *values++ = missing ? 1 : 0;
    return values;
  }
};

class TableEncoder final : public InputEncoder {
 public:
  TableEncoder(std::vector<ColumnRule> rules, DType dtype) : rules_(std::move(rules)), dtype_(dtype) {}

  void encode(ByteView input, const SampleView& /*view*/, float* values) const override {
    for (const ColumnRule& rule : rules_) {
      const double value = read(input, rule.source);
      std::fill_n(values, rule.categories, 0.0F);
      if (const int32_t place = rule.place_of(value); place >= 0) values[place] = 1;
      values = rule.write_numbers(value, values + rule.categories);
    }
  }

  bool makes_entries() const override { return true; }

  void encode_entries(ByteView input, Entries& entries) const override {
    entries.clear();
    uint32_t first = 0;
    for (const ColumnRule& rule : rules_) {
      const double value = read(input, rule.source);
      if (const int32_t place = rule.place_of(value); place >= 0) entries.add(first + place, 1);
      first += static_cast<uint32_t>(rule.categories);
      const int64_t done = entries.size();
      for (int64_t i = 0; i < rule.numbers(); ++i) entries.add(first++, 0);
      rule.write_numbers(value, entries.values.data() + done);
    }
  }

 private:
  double read(ByteView input, int64_t column) const {
    if (dtype_ == DType::F32 || dtype_ == DType::F64) return load_number(input, dtype_, column);
    double value = 0;
    decode_values(dtype_, &input[size_of(dtype_) * column], std::span(&value, 1));
    return value;
  }

  std::vector<ColumnRule> rules_;
  DType dtype_;
};

class IndexEncoder final : public InputEncoder {
 public:
  IndexEncoder(ColumnRule rule, DType dtype) : rule_(std::move(rule)), dtype_(dtype) {}

  void encode(ByteView input, const SampleView& /*view*/, float* values) const override {
    *values = static_cast<float>(rule_.place_of(load_number(input, dtype_, rule_.source)));
  }

 private:
  ColumnRule rule_;
  DType dtype_;
};

ColumnRule rule_for(const InputEncoding& encoding, size_t index, const Column& wanted, const Column& found,
                    int32_t source) {
  const bool is_table = encoding.form.kind == InputKind::Table;
  return {.source = source,
          .categories = std::ssize(wanted.categories),
          .places = match_typed_names(found.categories, wanted.categories),
          .cycles = is_table ? encoding.cycles[index] : std::vector<Cycle>(),
          .offset = encoding.scaling.offset_of(index),
          .fill = is_table ? encoding.fill[index] : encoding.scaling.mean[index],
          .mean = encoding.scaling.mean[index],
          .deviation = encoding.scaling.deviation[index],
          .has_indicator = is_table && encoding.has_indicator[index]};
}

void warn_of_surprises(const std::string& column, const ColumnRule& rule, const DatasetInput& data) {
  int64_t unseen = 0;
  for (size_t i = 0; i < rule.places.size(); ++i)
    unseen += rule.places[i] < 0 ? data.statistics().category_counts[rule.source][i] : 0;
  if (unseen > 0) {
    warn(fmt::format("{}, column {}: a category that training did not see, in {}, becomes all zeros", data.name(),
                     in_quotes(column), count_text(unseen, "sample")));
  }
  const int64_t missing = data.samples() - data.statistics().moments[rule.source].count;
  if (missing > 0 && !rule.has_indicator) {
    note(fmt::format("{}, column {}: missing in {} but never in training, so it becomes {}", data.name(),
                     in_quotes(column), count_text(missing, "sample"), rule.categories > 0 ? "all zeros" : "the mean"));
  }
}

}  // namespace

std::unique_ptr<InputEncoder> make_table_encoder(const InputEncoding& encoding, const DatasetInput& data) {
  const std::vector<int32_t> sources = match_columns(encoding, data);
  const std::vector<Column> wanted = columns_of(encoding.form);
  const std::vector<Column> found = columns_of(data.form());
  if (takes_columns_in_order(encoding.form, data.form()))
    note(fmt::format("the model was trained on an array, so the columns of {} are taken in their order", data.name()));

  std::vector<ColumnRule> rules;
  for (size_t i = 0; i < wanted.size(); ++i) {
    rules.push_back(rule_for(encoding, i, wanted[i], found[sources[i]], sources[i]));
    warn_of_surprises(wanted[i].name, rules.back(), data);
    if (encoding.is_embedded(i)) rules.pop_back();
  }
  return std::make_unique<TableEncoder>(std::move(rules), data.form().dtype);
}

std::unique_ptr<InputEncoder> make_index_encoder(const InputEncoding& encoding, const DatasetInput& data,
                                                 size_t column) {
  const int32_t source = match_columns(encoding, data)[column];
  return std::make_unique<IndexEncoder>(
      rule_for(encoding, column, encoding.form.columns[column], data.form().columns[source], source),
      data.form().dtype);
}

std::unique_ptr<InputEncoder> make_raw_table_encoder(const InputEncoding& encoding) {
  std::vector<ColumnRule> rules;
  for (const Column& column : encoding.form.columns)
    rules.push_back(rule_for(encoding, rules.size(), column, column, static_cast<int32_t>(rules.size())));
  return std::make_unique<TableEncoder>(std::move(rules), DType::F64);
}

}  // namespace convoy
