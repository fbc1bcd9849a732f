#include "model/preprocessing_json.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/base64.h"
#include "base/hash.h"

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

Json columns_json(const InputEncoding& encoding) {
  Json columns = Json::array();
  for (const Column& column : encoding.form.columns) {
    const size_t i = columns.size();
    columns.push_back({{"name", column.name}, {"indicator", bool{encoding.has_indicator[i]}}});
    if (column.is_categorical()) {
      columns.back()["categories"] = column.categories;
    } else {
      columns.back()["fill"] = encoding.fill[i];
    }
    if (encoding.is_embedded(i)) columns.back()["embedded"] = true;
    if (column.time != TimeKind::None) columns.back()["time"] = kTimeKindNames.name(column.time);
    if (!column.spelling.empty()) columns.back()["spelling"] = column.spelling;
    for (const Cycle& cycle : encoding.cycles[i])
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

void read_columns(const ParsedJson& columns, InputEncoding& encoding) {
  for (const ParsedJson& column : columns) {
    if (column.value("embedded", false)) encoding.embedded.push_back(encoding.form.columns.size());
    encoding.form.columns.push_back({column.at("name"), column.value("categories", std::vector<std::string>()),
                                     known_choice(column.value("time", "none"), "kind of time", kTimeKindNames),
                                     column.value("spelling", "")});
    encoding.cycles.push_back(read_cycles(column));
    encoding.fill.push_back(column.value("fill", 0.0F));
    encoding.has_indicator.push_back(column.at("indicator").get<bool>());
  }
  encoding.form.shape = {std::ssize(encoding.form.columns)};
}

void write_input_scaling(Json& object, const InputEncoding& encoding) {
  const InputForm& form = encoding.form;
  object["kind"] = kInputKindNames.name(form.kind);
  object["normalize"] = kNormalizeNames.name(encoding.normalize);
  if (form.is_text()) return;
  if (form.kind == InputKind::Sparse && form.channels() > kMostSpeltScales + 1) {
    object[kPackedScalesKey] = to_base64(std::as_bytes(std::span(encoding.scaling.deviation)));
  } else {
    write_scaling(object, "", encoding.scaling);
  }
}

void write_input_form(Json& object, const InputEncoding& encoding) {
  const InputForm& form = encoding.form;
  if (form.kind == InputKind::Table) object["columns"] = columns_json(encoding);
  if (form.kind == InputKind::Sparse) object["first_index"] = form.first_index;
  if (form.is_image()) object["crop_pct"] = encoding.crop_fraction;
  if (encoding.resizes_arrays) object["resize_arrays"] = true;
  if (const ResizeRule& rule = encoding.resize_rule; rule != ResizeRule()) {
    object["resize_rule"] = {{"filter", kResizeFilterNames.name(rule.filter)},
                             {"squash", rule.squashes},
                             {"floor_crop", rule.floors_crop},
                             {"arithmetic", kResizeArithmeticNames.name(rule.arithmetic)}};
  }
  if (form.resize > 0) object["resize"] = form.resize;
  if (!form.is_text()) return;
  object["tokenizer"] = hash_text(form.text.tokenizer->fingerprint);
  object["vocabulary_size"] = form.text.tokenizer->vocabulary_size;
  object["max_length"] = form.text.max_length;
  object["text"] = form.text.columns;
}

InputEncoding read_text_input(const ParsedJson& object, const Shape& shape, std::string_view tokenizer_files) {
  const std::string& digits = object.at("tokenizer").get_ref<const std::string&>();
  uint64_t fingerprint = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), fingerprint, 16);
  std::optional<Bytes> files = from_base64(tokenizer_files);
  if (hash_text(fingerprint) != digits || !files || files->empty()) throw Error("its tokenizer is missing or damaged");
  const InputForm form =
      token_form({StoredTokenizer::shared({fingerprint, object.at("vocabulary_size"), std::move(*files)}),
                  object.at("max_length"), object.at("text")},
                 shape.at(0));
  form.check();
  return {.form = form, .normalize = known_choice(object.at("normalize"), "normalize", kNormalizeNames)};
}

/// `shape` is that of the network input that it gives, unless it is a table.
InputEncoding read_input(const ParsedJson& object, const Shape& shape) {
  InputEncoding encoding{.form = {.kind = known_choice(object.value("kind", "array"), "kind of input", kInputKindNames),
                                  .shape = shape,
                                  .name = object.value("name", kOnlyInputName),
                                  .resize = object.value("resize", int64_t{0}),
                                  .first_index = object.value("first_index", int64_t{1})},
                         .normalize = known_choice(object.at("normalize"), "normalize", kNormalizeNames),
                         .crop_fraction = object.value("crop_pct", 1.0),
                         .resizes_arrays = object.value("resize_arrays", false)};
  if (const auto rule = object.find("resize_rule"); rule != object.end()) {
    encoding.resize_rule = {known_choice(rule->at("filter"), "filter", kResizeFilterNames), rule->at("squash"),
                            rule->at("floor_crop"),
                            known_choice(rule->at("arithmetic"), "arithmetic", kResizeArithmeticNames)};
  }
  InputForm& form = encoding.form;
  if (form.kind == InputKind::Table) read_columns(object.at("columns"), encoding);
  form.check();
  const auto has_numbers = [&](size_t column) { return !form.columns[column].is_categorical(); };
  if (!all_finite(encoding.fill) || encoding.crop_fraction <= 0 || encoding.crop_fraction > 1 ||
      std::ranges::any_of(encoding.embedded, has_numbers))
    throw Error("its preprocessing does not fit the network");
  encoding.scaling = object.contains(kPackedScalesKey) ? read_packed_scaling(object, form.channels())
                                                       : read_scaling(object, "", form.channels());
  form.dtype = form.kind == InputKind::Image ? DType::U8 : encoding.scaling.dtype();
  if (const auto ranges = object.find("ranges"); ranges != object.end())
    encoding.ranges = read_ranges(ranges->at("inputs"), form.channels());
  return encoding;
}

/// Whether the keys of the model's only input stand in the preprocessing's own object.
bool has_plain_input(const Preprocessing& preprocessing) {
  return preprocessing.inputs.size() == 1 && preprocessing.input().form.name == kOnlyInputName;
}

void write_settings(Json& object, const ReadSettings& settings) {
  if (!settings.label_name.empty()) object["label"] = settings.label_name;
  if (!settings.id_name.empty()) object["id"] = settings.id_name;
  if (!settings.weight_name.empty()) object["weight"] = settings.weight_name;
  if (!settings.missing.empty()) object["missing"] = settings.missing;
  if (!settings.decimal.empty()) object["decimal"] = settings.decimal;
  if (settings.ignored_label) object["ignore_label"] = *settings.ignored_label;
}

ReadSettings read_settings(const ParsedJson& object) {
  ReadSettings settings{object.value("label", ""), object.value("id", ""), object.value("weight", ""),
                        object.value("missing", std::vector<std::string>()), object.value("decimal", "")};
  if (object.contains("ignore_label")) settings.ignored_label = object.at("ignore_label").get<int64_t>();
  if (!is_one_of(settings.decimal, "", ".", ",")) throw Error("its decimal mark is neither a point nor a comma");
  return settings;
}

}  // namespace

// A checkpoint holds a hash of this text, so the keys must keep their order.
Json encoding_json(const Preprocessing& preprocessing) {
  Json object;
  const bool is_plain = has_plain_input(preprocessing);
  if (is_plain) write_input_scaling(object, preprocessing.input());
  if (preprocessing.targets.kind == TargetKind::Numbers) write_scaling(object, "target_", preprocessing.numbers);
  for (const InputEncoding& encoding : preprocessing.inputs) {
    if (!is_plain) {
      object["inputs"].push_back(Json{{"name", encoding.form.name}});
      write_input_scaling(object["inputs"].back(), encoding);
    }
    write_input_form(is_plain ? object : object["inputs"].back(), encoding);
  }
  write_settings(object, preprocessing.settings);
  if (preprocessing.reconstructs_input) object["target"] = "input";
  if (preprocessing.slides_window) object["patches"] = true;
  return object;
}

Json preprocessing_json(const Preprocessing& preprocessing) {
  Json object = encoding_json(preprocessing);
  for (size_t i = 0; i < preprocessing.inputs.size(); ++i) {
    if (const std::vector<ValueRange>& ranges = preprocessing.inputs[i].ranges; !ranges.empty())
      (has_plain_input(preprocessing) ? object : object["inputs"][i])["ranges"]["inputs"] = ranges_json(ranges);
  }
  if (!preprocessing.input().ranges.empty()) object["ranges"]["targets"] = ranges_json(preprocessing.target_ranges);
  return object;
}

void read_preprocessing(const ParsedJson& object, const std::vector<NamedShape>& network_inputs,
                        std::string_view tokenizer_files, Preprocessing& preprocessing) {
  const auto misfit = [] { return Error("its preprocessing does not fit the network"); };
  preprocessing.inputs.clear();
  const auto add_input = [&](const ParsedJson& entry) {
    const size_t next = preprocessing.network_inputs().size();
    if (next >= network_inputs.size() || preprocessing.inputs.size() == kMaxInputs) throw misfit();
    const Shape& shape = network_inputs[next].shape;
    const bool is_text = entry.value("kind", "") == kInputKindNames.name(InputKind::Tokens);
    if (is_text && &entry != &object) throw misfit();
    preprocessing.inputs.push_back(is_text ? read_text_input(entry, shape, tokenizer_files) : read_input(entry, shape));
  };
  if (const auto inputs = object.find("inputs"); inputs != object.end()) {
    for (const ParsedJson& entry : *inputs) add_input(entry);
  } else {
    add_input(object);
  }
  if (!std::ranges::equal(preprocessing.network_inputs(), network_inputs, {}, &NamedShape::shape, &NamedShape::shape))
    throw misfit();

  const Targets& targets = preprocessing.targets;
  if (targets.kind == TargetKind::Numbers) preprocessing.numbers = read_scaling(object, "target_", targets.outputs());
  if (const auto ranges = object.find("ranges"); ranges != object.end())
    preprocessing.target_ranges = read_ranges(ranges->at("targets"), targets.outputs());
  preprocessing.settings = read_settings(object);
  preprocessing.reconstructs_input = object.value("target", "") == "input";
  preprocessing.slides_window = object.value("patches", false);
  const InputForm& first = preprocessing.input().form;
  if (targets.kind == TargetKind::NextToken &&
      (!first.is_text() || targets.vocabulary < first.text.tokenizer->vocabulary_size))
    throw misfit();
  if (first.is_text() && preprocessing.reconstructs_input) throw misfit();
  if ((targets.per_pixel && first.is_row()) ||
      (preprocessing.reconstructs_input && network_inputs[0].shape != preprocessing.output_shape()) ||
      (preprocessing.slides_window != targets.per_pixel && !(preprocessing.reconstructs_input && targets.per_pixel)))
    throw misfit();
}

}  // namespace convoy
