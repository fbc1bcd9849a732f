#include "model/preprocessing_json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/base64.h"

namespace convoy {
namespace {

template <typename Number>
bool all_finite(const std::vector<Number>& values) {
  return std::ranges::all_of(values, [](Number value) { return std::isfinite(value); });
}

/// With an offset the mean has another key, so that a reader which knows no offsets refuses the file.
std::string mean_key(const std::string& prefix, bool has_offset) {
  return prefix + (has_offset ? "mean_after_offset" : "mean");
}

void write_scaling(Json& object, const std::string& prefix, const Scaling& scaling) {
  const bool has_offset = !scaling.offset.empty();
  for (size_t i = 0; i < scaling.mean.size() && has_offset; ++i)
    object[prefix + "offset"].push_back(scaling.offset_of(i));
  object[mean_key(prefix, has_offset)] = scaling.mean;
  object[prefix + "std"] = scaling.deviation;
}

Scaling read_scaling(const ParsedJson& object, const std::string& prefix, int64_t size) {
  const bool has_offset = object.contains(prefix + "offset");
  Scaling scaling{object.at(mean_key(prefix, has_offset)).get<std::vector<float>>(),
                  object.at(prefix + "std").get<std::vector<float>>(),
                  object.value(prefix + "offset", std::vector<double>())};
  if (std::ssize(scaling.mean) != size || std::ssize(scaling.deviation) != size || !all_finite(scaling.mean) ||
      !all_finite(scaling.deviation) || std::ranges::min(scaling.deviation) <= 0 ||
      (has_offset && std::ssize(scaling.offset) != size)) {
    throw Error(fmt::format("its {0}mean or {0}std does not fit the network", prefix));
  }
  return scaling;
}

// The scales of more columns are stored as base64, since as JSON numbers they would not fit in a safetensors header.
constexpr int64_t kMostSpeltScales = int64_t{1} << 22;
constexpr const char* kPackedScalesKey = "std_base64";

Scaling read_packed_scaling(const ParsedJson& object, int64_t size) {
  const std::optional<Bytes> bytes = from_base64(object.at(kPackedScalesKey).get_ref<const std::string&>());
  const auto misfit = [] { return Error("its std does not fit the network"); };
  if (!bytes || std::ssize(*bytes) != 4 * size) throw misfit();
  Scaling scaling{std::vector<float>(size), std::vector<float>(size)};
  decode_values(DType::F32, bytes->data(), scaling.deviation);
  if (!all_finite(scaling.deviation) || std::ranges::min(scaling.deviation) <= 0) throw misfit();
  return scaling;
}

Json columns_json(const Preprocessing& preprocessing) {
  Json columns = Json::array();
  for (const Column& column : preprocessing.input.columns) {
    const size_t i = columns.size();
    columns.push_back({{"name", column.name}, {"indicator", bool{preprocessing.has_indicator[i]}}});
    if (column.is_categorical()) {
      columns.back()["categories"] = column.categories;
    } else {
      columns.back()["fill"] = preprocessing.fill[i];
    }
    if (column.time != TimeKind::None) columns.back()["time"] = kTimeKindNames.name(column.time);
    if (!column.spelling.empty()) columns.back()["spelling"] = column.spelling;
    for (const Cycle& cycle : preprocessing.cycles[i])
      columns.back()["cycles"].push_back({{"period", cycle.period},
                                          {"step", cycle.step},
                                          {"harmonics", cycle.harmonics},
                                          {"damped", cycle.is_damped}});
  }
  return columns;
}

std::vector<Cycle> read_cycles(const ParsedJson& column) {
  std::vector<Cycle> cycles;
  for (const ParsedJson& entry : column.value("cycles", ParsedJson::array())) {
    const Cycle& cycle =
        cycles.emplace_back(Cycle{entry.at("period"), entry.at("step"), entry.at("harmonics"), entry.at("damped")});
    if (cycle.step < 1 || cycle.period < cycle.step || cycle.period > kMaxElements || cycle.harmonics < 1 ||
        cycle.harmonics > kMaxChannels || !column.contains("time"))
      throw Error("one of its columns has a cycle that cannot be");
  }
  return cycles;
}

Json ranges_json(const std::vector<ValueRange>& ranges) {
  Json list = Json::array();
  for (const ValueRange& range : ranges) list.push_back({range.min, range.max, range.typical});
  return list;
}

/// Reads a list of ranges, which may be empty, have one range for all, or have `size` ranges.
std::vector<ValueRange> read_ranges(const ParsedJson& list, int64_t size) {
  std::vector<ValueRange> ranges;
  for (const ParsedJson& entry : list) ranges.push_back({entry.at(0), entry.at(1), entry.at(2)});
  if (ranges.size() > 1 && std::ssize(ranges) != size) throw Error("its ranges do not fit the network");
  return ranges;
}

void read_columns(const ParsedJson& columns, Preprocessing& preprocessing) {
  for (const ParsedJson& column : columns) {
    preprocessing.input.columns.push_back({column.at("name"), column.value("categories", std::vector<std::string>()),
                                           known_choice(column.value("time", "none"), "kind of time", kTimeKindNames),
                                           column.value("spelling", "")});
    preprocessing.cycles.push_back(read_cycles(column));
    preprocessing.fill.push_back(column.value("fill", 0.0F));
    preprocessing.has_indicator.push_back(column.at("indicator").get<bool>());
  }
  preprocessing.input.shape = {std::ssize(preprocessing.input.columns)};
}

}  // namespace

Json encoding_json(const Preprocessing& preprocessing) {
  const InputForm& input = preprocessing.input;
  Json object{{"kind", kInputKindNames.name(input.kind)}, {"normalize", kNormalizeNames.name(preprocessing.normalize)}};
  if (input.kind == InputKind::Sparse && input.channels() > kMostSpeltScales + 1) {
    object[kPackedScalesKey] = to_base64(std::as_bytes(std::span(preprocessing.inputs.deviation)));
  } else {
    write_scaling(object, "", preprocessing.inputs);
  }
  if (preprocessing.targets.kind == TargetKind::Numbers) write_scaling(object, "target_", preprocessing.numbers);
  if (input.kind == InputKind::Table) object["columns"] = columns_json(preprocessing);
  if (input.kind == InputKind::Sparse) object["first_index"] = input.first_index;
  if (input.is_image()) object["crop_pct"] = preprocessing.crop_fraction;
  if (preprocessing.resizes_arrays) object["resize_arrays"] = true;
  if (input.resize > 0) object["resize"] = input.resize;
  if (!input.label_name.empty()) object["label"] = input.label_name;
  if (!input.id_name.empty()) object["id"] = input.id_name;
  if (!input.missing.empty()) object["missing"] = input.missing;
  if (!input.decimal.empty()) object["decimal"] = input.decimal;
  return object;
}

Json preprocessing_json(const Preprocessing& preprocessing) {
  Json object = encoding_json(preprocessing);
  if (const TrainingRanges& ranges = preprocessing.ranges; !ranges.inputs.empty())
    object["ranges"] = {{"inputs", ranges_json(ranges.inputs)}, {"targets", ranges_json(ranges.targets)}};
  return object;
}

void read_preprocessing(const ParsedJson& object, const Shape& network_shape, Preprocessing& preprocessing) {
  InputForm& input = preprocessing.input;
  input = {.kind = known_choice(object.value("kind", "array"), "kind of input", kInputKindNames),
           .shape = network_shape,
           .resize = object.value("resize", int64_t{0}),
           .first_index = object.value("first_index", int64_t{1}),
           .label_name = object.value("label", ""),
           .id_name = object.value("id", ""),
           .missing = object.value("missing", std::vector<std::string>()),
           .decimal = object.value("decimal", "")};
  if (input.kind == InputKind::Table) read_columns(object.at("columns"), preprocessing);
  input.check();
  preprocessing.crop_fraction = object.value("crop_pct", 1.0);
  preprocessing.resizes_arrays = object.value("resize_arrays", false);
  if (preprocessing.network_shape() != network_shape || !all_finite(preprocessing.fill) ||
      preprocessing.crop_fraction <= 0 || preprocessing.crop_fraction > 1) {
    throw Error("its preprocessing does not fit the network");
  }
  preprocessing.normalize = known_choice(object.at("normalize"), "normalize", kNormalizeNames);
  preprocessing.inputs = object.contains(kPackedScalesKey) ? read_packed_scaling(object, input.channels())
                                                           : read_scaling(object, "", input.channels());
  if (preprocessing.targets.kind == TargetKind::Numbers) {
    preprocessing.numbers = read_scaling(object, "target_", preprocessing.targets.outputs());
  }
  if (const auto ranges = object.find("ranges"); ranges != object.end()) {
    preprocessing.ranges = {read_ranges(ranges->at("inputs"), input.channels()),
                            read_ranges(ranges->at("targets"), preprocessing.targets.outputs())};
  }
}

}  // namespace convoy
