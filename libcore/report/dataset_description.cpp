#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "base/hash.h"
#include "base/io/json.h"
#include "base/io/progress.h"
#include "base/text.h"
#include "data/encoding/calendar.h"
#include "data/format/shape_json.h"
#include "report/descriptions.h"

namespace convoy {
namespace {

constexpr size_t kMostListedRows = 40;

using Rows = std::vector<std::vector<std::string>>;

std::string shortened_table(Rows rows, const char* alignment = "lr") {
  const size_t items = rows.size() - 1;
  if (items <= kMostListedRows) return '\n' + table_text(rows, alignment);
  rows.resize(kMostListedRows + 1);
  return fmt::format("\n{}and {} more, which --json lists\n", table_text(rows, alignment),
                     count_text(static_cast<int64_t>(items - kMostListedRows)));
}

/// Appends the mean, deviation, minimum and maximum to `row`, with enough digits to tell them apart.
void add_moment_cells(std::vector<std::string>& row, const Moments& moments, TimeKind time = TimeKind::None) {
  const auto cell = [&](double value) {
    if (time != TimeKind::None) return time_text(value, time);
    return fmt::format("{:.{}g}", value, needs_float64(moments.min, moments.max) ? 15 : 6);
  };
  const bool is_in_days =
      time == TimeKind::Date || (time == TimeKind::DateTime && moments.deviation() >= kSecondsInDay);
  const char* unit = is_in_days ? " days" : " s";
  row.insert(row.end(), {cell(time == TimeKind::None ? moments.mean : std::round(moments.mean)),
                         fmt::format("{:.6g}{}", moments.deviation() / (is_in_days ? kSecondsInDay : 1),
                                     time == TimeKind::None ? "" : unit),
                         cell(moments.min), cell(moments.max)});
}

/// Without `names`, the rows are numbered.
std::string moments_table(const char* heading, const std::vector<Moments>& list,
                          const std::vector<std::string>& names) {
  Rows rows{{heading, "mean", "std", "min", "max"}};
  for (size_t i = 0; i < list.size(); ++i) {
    rows.push_back({names.empty() ? std::to_string(i + 1) : names[i]});
    add_moment_cells(rows.back(), list[i]);
  }
  return shortened_table(rows);
}

Json moments_json(const std::vector<Moments>& list) {
  Json object{{"mean", Json::array()}, {"std", Json::array()}, {"min", Json::array()}, {"max", Json::array()}};
  for (const Moments& moments : list) {
    object["mean"].push_back(moments.mean);
    object["std"].push_back(moments.deviation());
    object["min"].push_back(moments.min);
    object["max"].push_back(moments.max);
  }
  return object;
}

std::string column_table(const DatasetInput& data) {
  Rows rows{{"column", "missing", "mean", "std", "min", "max", "categories"}};
  for (const Column& column : data.form().columns) {
    const Moments& moments = data.statistics().moments[rows.size() - 1];
    rows.push_back({column.name, count_text(data.samples() - moments.count)});
    if (!column.is_categorical() && moments.count > 0) add_moment_cells(rows.back(), moments, column.time);
    rows.back().resize(rows.front().size() - 1);
    rows.back().push_back(list_text(column.categories));
  }
  return shortened_table(rows, "lrrrrrl");
}

/// Sets `columns` to the names, and `categories`, `times` and `missing` by name.
void add_columns_json(Json& object, const DatasetInput& data) {
  Json::object_t categories;
  Json::object_t times;
  Json::object_t missing;
  Json names = Json::array();
  for (const Column& column : data.form().columns) {
    missing.push_back({column.name, data.samples() - data.statistics().moments[names.size()].count});
    if (column.is_categorical()) categories.push_back({column.name, column.categories});
    if (column.time != TimeKind::None) times.push_back({column.name, kTimeKindNames.name(column.time)});
    names.push_back(column.name);
  }
  object.update({{"columns", names}, {"categories", categories}, {"times", times}, {"missing", missing}});
}

double mean_tokens_of(const DatasetInput& data) {
  return static_cast<double>(data.statistics().text.tokens) / static_cast<double>(data.samples());
}

std::string token_table(const DatasetInput& data) {
  const TokenCounts& counts = data.statistics().text;
  const TextForm& text = data.form().text;
  Rows rows{{"tokenizer", text.tokenizer->describe()},
            {"tokens", fmt::format("{} in all, {:.1f} on average, {} in the longest sample", count_text(counts.tokens),
                                   mean_tokens_of(data), count_text(counts.longest))}};
  if (data.dataset.schema().targets.kind != TargetKind::NextToken) {
    rows.push_back({"truncated", fmt::format("{}, at {}", count_text(counts.truncated, "sample"),
                                             count_text(text.max_length, "token"))});
  }
  if (!text.columns.empty()) rows.push_back({"text", list_text(text.columns)});
  return '\n' + table_text(rows, "l");
}

Json token_json(const DatasetInput& data) {
  const TokenCounts& counts = data.statistics().text;
  const TextForm& text = data.form().text;
  return {{"tokenizer", hash_text(text.tokenizer->fingerprint)},
          {"vocabulary_size", text.tokenizer->vocabulary_size},
          {"max_length", text.max_length},
          {"text", text.columns},
          {"tokens", counts.tokens},
          {"mean_tokens", mean_tokens_of(data)},
          {"longest", counts.longest},
          {"truncated", counts.truncated}};
}

std::string input_table(const DatasetInput& data) {
  const InputForm& form = data.form();
  if (form.is_text()) return token_table(data);
  if (form.kind == InputKind::Table) return column_table(data);
  if (form.kind != InputKind::Sparse)
    return moments_table(form.is_row() ? "feature" : "channel", data.statistics().moments, {});
  return fmt::format("\n{} in {} of the columns {} to {}\n", count_text(data.statistics().nonzeros, "value"),
                     count_text(std::ssize(data.statistics().peaks)), form.first_index,
                     form.first_index + form.channels() - 1);
}

std::string class_table(const Dataset& data) {
  const Targets& targets = data.schema().targets;
  const std::vector<int64_t>& counts = data.statistics().class_counts;
  const int64_t all = targets.per_pixel ? std::reduce(counts.begin(), counts.end()) : data.samples();
  Rows rows{{targets.kind == TargetKind::Class ? "class" : "label", targets.per_pixel ? "pixels" : "samples", "share"}};
  for (const int64_t count : counts) {
    rows.push_back(
        {targets.names[rows.size() - 1], count_text(count),
         fmt::format("{:.1f}%", 100 * static_cast<double>(count) / static_cast<double>(std::max<int64_t>(all, 1)))});
  }
  return shortened_table(rows);
}

Json input_json(const DatasetInput& data) {
  const InputForm& form = data.form();
  Json object{{"input", kInputKindNames.name(form.kind)},
              {"shape", shape_json(form.shape)},
              {"dtype", dtype_name(form.dtype)},
              {"input_statistics", moments_json(data.statistics().moments)}};
  if (form.kind == InputKind::Table) add_columns_json(object, data);
  if (form.is_text()) object.update(token_json(data));
  return object;
}

/// Reads every block and every tile.
void verify_checksums(const Dataset& data) {
  Progress progress("verifying", data.samples());
  for (int64_t index = 0; index < std::ssize(data.blocks()); ++index) {
    const Block block = data.read_block(index);
    if (data.blocks()[index].tile_bytes > 0) Statistics::of(block, data.schema());
    progress.advance(block.size());
  }
}

Json class_counts_json(const Dataset& data) {
  // The names are distinct, so they are appended without the search that makes operator[] slow.
  Json::object_t counts;
  for (const int64_t count : data.statistics().class_counts)
    counts.push_back({data.schema().targets.names[counts.size()], count});
  return counts;
}

}  // namespace

Outcome describe_dataset(const Dataset& data, bool verify) {
  if (verify) verify_checksums(data);
  const Schema& schema = data.schema();
  const Statistics& statistics = data.statistics();
  const TargetKind kind = schema.targets.kind;
  Rows facts{{"data set", data.name()},
             {"samples", fmt::format("{} ({})", count_text(data.samples()), schema.describe())},
             {"shards", fmt::format("{}, {} in all", count_text(data.shard_count()), bytes_text(data.file_bytes()))},
             {"fingerprint", hash_text(data.fingerprint())}};
  if (verify)
    facts.push_back({"checksums", fmt::format("right in {}", count_text(std::ssize(data.blocks()), "block"))});
  std::string text = table_text(facts, "l");
  Json inputs = Json::object();
  for (size_t i = 0; i < schema.inputs.size(); ++i) {
    if (schema.inputs.size() > 1) text += fmt::format("\nthe input {}", in_quotes(schema.inputs[i].name));
    text += input_table(data.input(i));
    inputs[schema.inputs[i].name] = input_json(data.input(i));
  }
  if (kind == TargetKind::Class || kind == TargetKind::Labels) text += class_table(data);
  if (kind == TargetKind::Numbers) text += moments_table("target", statistics.targets, schema.targets.names);
  if (schema.has_weights) text += moments_table("", {statistics.weights}, {"weight"});

  Json object{{"kind", "dataset"},
              {"samples", data.samples()},
              {"shards", data.shard_count()},
              {"classes", kind == TargetKind::Class ? class_counts_json(data) : Json()},
              {"targets", kind == TargetKind::Numbers ? Json(schema.targets.names) : Json()},
              {"bytes", data.file_bytes()},
              {"fingerprint", hash_text(data.fingerprint())},
              {"target_statistics", kind == TargetKind::Numbers ? moments_json(statistics.targets) : Json()}};
  object.update(inputs.front());
  if (schema.inputs.size() > 1) object["inputs"] = inputs;
  if (kind == TargetKind::Labels) object["labels"] = class_counts_json(data);
  if (kind == TargetKind::NextToken) object["next_token"] = true;
  if (schema.targets.per_pixel) object["per_pixel"] = true;
  if (schema.has_weights) object["weight_statistics"] = moments_json({statistics.weights});
  return {text, json_text(object)};
}

}  // namespace convoy
