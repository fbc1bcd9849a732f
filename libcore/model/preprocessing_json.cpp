#include "model/preprocessing_json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/base64.h"

namespace convoy {
namespace {

bool all_finite(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

Scaling read_scaling(const ParsedJson& object, const char* mean, const char* deviation, int64_t size) {
  Scaling scaling{object.at(mean).get<std::vector<float>>(), object.at(deviation).get<std::vector<float>>()};
  if (std::ssize(scaling.mean) != size || std::ssize(scaling.deviation) != size || !all_finite(scaling.mean) ||
      !all_finite(scaling.deviation) || std::ranges::min(scaling.deviation) <= 0) {
    throw Error(fmt::format("its {} or {} does not fit the network", mean, deviation));
  }
  return scaling;
}

// As numbers, the scales of more columns would not fit a safetensors header.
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
  }
  return columns;
}

void read_columns(const ParsedJson& columns, Preprocessing& preprocessing) {
  for (const ParsedJson& column : columns) {
    preprocessing.input.columns.push_back({column.at("name"), column.value("categories", std::vector<std::string>())});
    preprocessing.fill.push_back(column.value("fill", 0.0F));
    preprocessing.has_indicator.push_back(column.at("indicator").get<bool>());
  }
  preprocessing.input.shape = {std::ssize(preprocessing.input.columns)};
}

}  // namespace

Json preprocessing_json(const Preprocessing& preprocessing) {
  const InputForm& input = preprocessing.input;
  Json object{{"kind", kInputKindNames.name(input.kind)}, {"normalize", kNormalizeNames.name(preprocessing.normalize)}};
  if (input.kind == InputKind::Sparse && input.channels() > kMostSpeltScales + 1) {
    object[kPackedScalesKey] = to_base64(std::as_bytes(std::span(preprocessing.inputs.deviation)));
  } else {
    object["mean"] = preprocessing.inputs.mean;
    object["std"] = preprocessing.inputs.deviation;
  }
  if (preprocessing.targets.kind == TargetKind::Numbers) {
    object["target_mean"] = preprocessing.numbers.mean;
    object["target_std"] = preprocessing.numbers.deviation;
  }
  if (input.kind == InputKind::Table) object["columns"] = columns_json(preprocessing);
  if (input.kind == InputKind::Sparse) object["first_index"] = input.first_index;
  if (input.is_image()) object["crop_pct"] = preprocessing.crop_share;
  if (preprocessing.resizes_arrays) object["resize_arrays"] = true;
  if (input.resize > 0) object["resize"] = input.resize;
  if (!input.label_name.empty()) object["label"] = input.label_name;
  if (!input.id_name.empty()) object["id"] = input.id_name;
  if (!input.missing.empty()) object["missing"] = input.missing;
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
           .missing = object.value("missing", std::vector<std::string>())};
  if (input.kind == InputKind::Table) read_columns(object.at("columns"), preprocessing);
  input.check();
  preprocessing.crop_share = object.value("crop_pct", 1.0);
  preprocessing.resizes_arrays = object.value("resize_arrays", false);
  if (preprocessing.network_shape() != network_shape || !all_finite(preprocessing.fill) ||
      preprocessing.crop_share <= 0 || preprocessing.crop_share > 1) {
    throw Error("its preprocessing does not fit the network");
  }
  preprocessing.normalize = known_choice(object.at("normalize"), "normalize", kNormalizeNames);
  preprocessing.inputs = object.contains(kPackedScalesKey) ? read_packed_scaling(object, input.channels())
                                                           : read_scaling(object, "mean", "std", input.channels());
  if (preprocessing.targets.kind == TargetKind::Numbers) {
    preprocessing.numbers = read_scaling(object, "target_mean", "target_std", preprocessing.targets.outputs());
  }
}

}  // namespace convoy
