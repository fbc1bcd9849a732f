#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/console.h"
#include "base/text.h"
#include "data/input_encoder.h"

namespace convoy {
namespace {

constexpr const char* kLikeHint =
    "shard it with --like and the model, so that its columns are read as the training data's were";

/// The rows of an array count as a table without a header, whose columns are named by their numbers.
std::vector<Column> columns_of(const InputForm& form) {
  std::vector<Column> columns = form.columns;
  for (int64_t i = 1; i <= form.channels() && form.kind == InputKind::Array; ++i)
    columns.push_back({std::to_string(i)});
  return columns;
}

/// How one of the model's columns is made from one of the data's.
struct ColumnRule {
  int32_t source = 0;
  int64_t categories = 0;       ///< the model's
  std::vector<int32_t> places;  ///< of the data's categories among those, or -1
  std::vector<Cycle> cycles;
  double offset = 0;
  float fill = 0;
  float mean = 0;
  float deviation = 1;
  bool has_indicator = false;
};

class TableEncoder final : public InputEncoder {
 public:
  TableEncoder(std::vector<ColumnRule> rules, DType dtype) : rules_(std::move(rules)), dtype_(dtype) {}

  void encode(ByteView input, RandomKey /*draws*/, float* values) const override {
    for (const ColumnRule& rule : rules_) {
      const double value = read(input, rule.source);
      const bool missing = std::isnan(value);
      if (rule.categories == 0) {
        *values++ = ((missing ? rule.fill : static_cast<float>(value - rule.offset)) - rule.mean) / rule.deviation;
      } else {
        std::fill_n(values, rule.categories, 0.0F);
        const bool is_listed = value >= 0 && value < static_cast<double>(rule.places.size());
        if (const int32_t place = is_listed ? rule.places[static_cast<size_t>(value)] : -1; place >= 0)
          values[place] = 1;
        values += rule.categories;
      }
      for (const Cycle& cycle : rule.cycles) {
        cycle.encode(value, values);
        values += cycle.features();
      }
      if (rule.has_indicator) *values++ = missing ? 1 : 0;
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

std::vector<int32_t> match_columns(const std::vector<Column>& wanted, const std::vector<Column>& found,
                                   const Dataset& data) {
  const auto names = [](const std::vector<Column>& columns) {
    std::vector<std::string> list(columns.size());
    std::ranges::transform(columns, list.begin(), &Column::name);
    return list;
  };
  std::vector<int32_t> sources = match_distinct_names(names(wanted), names(found));
  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::string name = in_quotes(wanted[i].name);
    if (sources[i] < 0)
      throw Error(fmt::format("{} lacks the column {}, which the model needs; it has {}", data.name(), name,
                              list_text(names(found))),
                  kLikeHint);
    if (wanted[i].is_like(found[sources[i]])) continue;
    throw Error(fmt::format("the column {} holds {} in {}, but {} in the model", name,
                            found[sources[i]].describe_values(), data.name(), wanted[i].describe_values()),
                kLikeHint);
  }
  return sources;
}

ColumnRule rule_for(const Preprocessing& preprocessing, size_t index, const Column& wanted, const Column& found,
                    int32_t source) {
  const bool is_table = preprocessing.input.kind == InputKind::Table;
  return {.source = source,
          .categories = std::ssize(wanted.categories),
          .places = match_typed_names(found.categories, wanted.categories),
          .cycles = is_table ? preprocessing.cycles[index] : std::vector<Cycle>(),
          .offset = preprocessing.inputs.offset_of(index),
          .fill = is_table ? preprocessing.fill[index] : preprocessing.inputs.mean[index],
          .mean = preprocessing.inputs.mean[index],
          .deviation = preprocessing.inputs.deviation[index],
          .has_indicator = is_table && preprocessing.has_indicator[index]};
}

void warn_of_surprises(const std::string& column, const ColumnRule& rule, const Dataset& data) {
  int64_t unseen = 0;
  for (size_t i = 0; i < rule.places.size(); ++i)
    unseen += rule.places[i] < 0 ? data.statistics().category_counts[rule.source][i] : 0;
  if (unseen > 0) {
    warn(fmt::format("{}, column {}: a category that training did not see, in {}, becomes all zeros", data.name(),
                     in_quotes(column), count_text(unseen, "sample")));
  }
  const int64_t missing = data.samples() - data.statistics().inputs[rule.source].count;
  if (missing > 0 && !rule.has_indicator) {
    note(fmt::format("{}, column {}: missing in {} but never in training, so it becomes {}", data.name(),
                     in_quotes(column), count_text(missing, "sample"), rule.categories > 0 ? "all zeros" : "the mean"));
  }
}

}  // namespace

std::unique_ptr<InputEncoder> make_table_encoder(const Preprocessing& preprocessing, const Dataset& data) {
  const InputForm& model = preprocessing.input;
  // An array has no names to tell which of its columns are the extra ones.
  const bool both_tables = model.kind == data.schema().kind;
  if (!both_tables && model.shape != data.schema().shape) throw input_mismatch(preprocessing, data);
  const std::vector<Column> wanted = columns_of(model);
  std::vector<Column> found = columns_of(data.schema());
  if (model.kind == InputKind::Array && found[0].name != wanted[0].name) {
    note(fmt::format("the model was trained on an array, so the columns of {} are taken in their order", data.name()));
    for (size_t i = 0; i < found.size(); ++i) found[i].name = wanted[i].name;
  }
  const std::vector<int32_t> sources = match_columns(wanted, found, data);

  std::vector<ColumnRule> rules;
  for (size_t i = 0; i < wanted.size(); ++i) {
    rules.push_back(rule_for(preprocessing, i, wanted[i], found[sources[i]], sources[i]));
    warn_of_surprises(wanted[i].name, rules.back(), data);
  }
  return std::make_unique<TableEncoder>(std::move(rules), data.schema().dtype);
}

std::unique_ptr<InputEncoder> make_raw_table_encoder(const Preprocessing& preprocessing) {
  std::vector<ColumnRule> rules;
  for (const Column& column : preprocessing.input.columns)
    rules.push_back(rule_for(preprocessing, rules.size(), column, column, static_cast<int32_t>(rules.size())));
  return std::make_unique<TableEncoder>(std::move(rules), DType::F64);
}

}  // namespace convoy
