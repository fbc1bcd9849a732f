#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/io/json.h"
#include "base/io/progress.h"
#include "base/text.h"
#include "data/encoding/calendar.h"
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

std::string column_table(const Dataset& data) {
  Rows rows{{"column", "missing", "mean", "std", "min", "max", "categories"}};
  for (const Column& column : data.schema().columns) {
    const Moments& moments = data.statistics().inputs[rows.size() - 1];
    rows.push_back({column.name, count_text(data.samples() - moments.count)});
    if (!column.is_categorical() && moments.count > 0) add_moment_cells(rows.back(), moments, column.time);
    rows.back().resize(rows.front().size() - 1);
    rows.back().push_back(list_text(column.categories));
  }
  return shortened_table(rows, "lrrrrrl");
}

/// Sets `columns` to the names, and `categories`, `times` and `missing` by name.
void add_columns_json(Json& object, const Dataset& data) {
  Json::object_t categories;
  Json::object_t times;
  Json::object_t missing;
  Json names = Json::array();
  for (const Column& column : data.schema().columns) {
    missing.push_back({column.name, data.samples() - data.statistics().inputs[names.size()].count});
    if (column.is_categorical()) categories.push_back({column.name, column.categories});
    if (column.time != TimeKind::None) times.push_back({column.name, kTimeKindNames.name(column.time)});
    names.push_back(column.name);
  }
  object.update({{"columns", names}, {"categories", categories}, {"times", times}, {"missing", missing}});
}

std::string input_table(const Dataset& data) {
  const Schema& schema = data.schema();
  if (schema.kind == InputKind::Table) return column_table(data);
  if (schema.kind != InputKind::Sparse)
    return moments_table(schema.is_image() ? "channel" : "feature", data.statistics().inputs, {});
  return fmt::format("\n{} in {} of the columns {} to {}\n", count_text(data.statistics().nonzeros, "value"),
                     count_text(std::ssize(data.statistics().peaks)), schema.first_index,
                     schema.first_index + schema.channels() - 1);
}

std::string class_table(const Dataset& data) {
  Rows rows{{"class", "samples", "share"}};
  for (const int64_t count : data.statistics().class_counts) {
    rows.push_back({data.schema().targets.names[rows.size() - 1], count_text(count),
                    fmt::format("{:.1f}%", 100 * static_cast<double>(count) / static_cast<double>(data.samples()))});
  }
  return shortened_table(rows);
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
  if (verify) {
    Progress progress("verifying", data.samples());
    for (int64_t block = 0; block < std::ssize(data.blocks()); ++block) progress.advance(data.read_block(block).size());
  }
  const Schema& schema = data.schema();
  const Statistics& statistics = data.statistics();
  const TargetKind kind = schema.targets.kind;
  Rows facts{{"data set", data.name()},
             {"samples", fmt::format("{} ({})", count_text(data.samples()), schema.describe())},
             {"shards", fmt::format("{}, {} in all", count_text(data.shard_count()), bytes_text(data.file_bytes()))},
             {"fingerprint", hash_text(data.fingerprint())}};
  if (verify)
    facts.push_back({"checksums", fmt::format("right in {}", count_text(std::ssize(data.blocks()), "block"))});
  std::string text = table_text(facts, "l") + input_table(data);
  if (kind == TargetKind::Class) text += class_table(data);
  if (kind == TargetKind::Numbers) text += moments_table("target", statistics.targets, schema.targets.names);

  Json object{{"kind", "dataset"},
              {"input", kInputKindNames.name(schema.kind)},
              {"samples", data.samples()},
              {"shards", data.shard_count()},
              {"shape", schema.shape},
              {"dtype", dtype_name(schema.dtype)},
              {"classes", kind == TargetKind::Class ? class_counts_json(data) : Json()},
              {"targets", kind == TargetKind::Numbers ? Json(schema.targets.names) : Json()},
              {"bytes", data.file_bytes()},
              {"fingerprint", hash_text(data.fingerprint())},
              {"input_statistics", moments_json(statistics.inputs)},
              {"target_statistics", kind == TargetKind::Numbers ? moments_json(statistics.targets) : Json()}};
  if (schema.kind == InputKind::Table) add_columns_json(object, data);
  if (schema.has_mixed_sizes()) object["shape"] = Json::array({schema.channels(), nullptr, nullptr});
  return {text, json_text(object)};
}

}  // namespace convoy
