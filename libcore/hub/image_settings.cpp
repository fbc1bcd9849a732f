#include "hub/image_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/io/console.h"
#include "base/text.h"
#include "hub/settings.h"
#include "model/hub_files.h"

namespace convoy::hub {
namespace {

constexpr double kWhite = 255;
constexpr int64_t kMostSide = int64_t{1} << 16;
constexpr int64_t kPillowBilinear = 2;
constexpr int64_t kPillowBicubic = 3;

/// The defaults of one of transformers' image processors.
struct Processor {
  std::string_view name;
  int64_t side;
  bool squashes;  ///< whether `side` is both sides, or the shorter one
  bool crops;     ///< to 224 pixels
  int64_t resample = kPillowBicubic;
  std::array<double, 3> mean{0.5, 0.5, 0.5};
  std::array<double, 3> deviation{0.5, 0.5, 0.5};
};

constexpr std::array<Processor, 4> kProcessors{{{"ViT", 224, true, false, kPillowBilinear},
                                                {"DeiT", 256, true, true},
                                                {"ConvNext", 384, false, false},
                                                {"Bit",
                                                 224,
                                                 false,
                                                 true,
                                                 kPillowBicubic,
                                                 {0.48145466, 0.4578275, 0.40821073},
                                                 {0.26862954, 0.26130258, 0.27577711}}}};

const Processor& processor_of(Settings& settings, const Network& network) {
  settings.ignore("feature_extractor_type processor_class");
  const char* key =
      settings.find("image_processor_type") != nullptr ? "image_processor_type" : "feature_extractor_type";
  const std::string type = settings.word(key, network.processor + "ImageProcessor");
  for (const Processor& processor : kProcessors) {
    for (const char* suffix : {"ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor"}) {
      if (type == std::string(processor.name) + suffix) return processor;
    }
  }
  throw settings.unsupported(key, "the image processors of ViT, DeiT, ConvNext and Bit");
}

/// Reads a size, whose width is 0 if it gives only the shorter side.
ImageSize read_size(Settings& settings, const char* key, int64_t usual, bool is_square) {
  const ParsedJson* value = settings.find(key);
  if (value == nullptr || value->is_number()) {
    const int64_t side = settings.whole(key, usual, 1, kMostSide);
    return {side, is_square ? side : 0};
  }
  if (value->is_array()) {
    const Shape sides = settings.sizes(key, 2, {});
    return {sides[0], sides[1]};
  }
  Settings group = settings.group(key);
  const int64_t shorter = group.whole("shortest_edge", 0, 1, kMostSide);
  const ImageSize size = shorter > 0
                             ? ImageSize{shorter, 0}
                             : ImageSize{group.whole("height", 0, 1, kMostSide), group.whole("width", 0, 1, kMostSide)};
  group.refuse_rest();
  if (shorter == 0 && size.pixels() == 0) throw settings.invalid(key, "a shortest_edge, or a height and a width");
  return size;
}

double read_crop_fraction(Settings& settings, double usual) {
  const double fraction = settings.positive("crop_pct", usual);
  if (fraction > 1 || fraction < 0.01) throw settings.unsupported("crop_pct", "0.01 to 1");
  return fraction;
}

int64_t uncropped_side(int64_t side, double fraction) {
  return static_cast<int64_t>(static_cast<double>(side) / fraction);
}

void read_framing(Settings& settings, const Processor& processor, ImageNeeds& needs) {
  settings.require("do_resize", "true");
  const ImageSize size =
      read_size(settings, "size", processor.side, settings.flag("default_to_square", processor.squashes));
  const ImageSize crop = read_size(settings, "crop_size", 224, true);
  const bool crops = settings.flag("do_center_crop", processor.crops);
  needs.resize_rule.squashes = size.width > 0;
  needs.size = crops ? crop : size;
  if (processor.name == "ConvNext") {  // which crops by itself, up to a size
    settings.require("do_center_crop", "false");
    if (size.width > 0) throw settings.invalid("size", "a shortest_edge");
    const double fraction = read_crop_fraction(settings, 0.875);
    needs.resize_rule.squashes = size.height >= 384;
    needs.crop_fraction = needs.resize_rule.squashes ? 1 : fraction;
    needs.size = {size.height, size.height};
  } else if (crops) {
    // Just under the ratio, so that dividing by it and rounding down gives the side back.
    needs.crop_fraction = static_cast<double>(crop.height) / static_cast<double>(size.height);
    if (uncropped_side(crop.height, needs.crop_fraction) < size.height)
      needs.crop_fraction = std::nextafter(needs.crop_fraction, 0.0);
    const bool is_alike =
        size.width > 0 ? uncropped_side(crop.width, needs.crop_fraction) == size.width : crop.width == crop.height;
    if (needs.crop_fraction > 1 || !is_alike)
      throw settings.unsupported("crop_size", "a crop that lies within the size and has its proportions");
  } else if (size.width == 0) {
    throw settings.unsupported("do_center_crop", "true with a shortest_edge, since a network takes one size");
  }
  const int64_t resample = settings.whole("resample", processor.resample, 0);
  if (!is_one_of(resample, kPillowBilinear, kPillowBicubic))
    throw settings.unsupported("resample", "2 (bilinear) and 3 (bicubic)");
  needs.resize_rule.filter = resample == kPillowBilinear ? ResizeFilter::Bilinear : ResizeFilter::Bicubic;
  needs.resize_rule.floors_crop = true;
  needs.resize_rule.arithmetic = ResizeArithmetic::Torchvision;
}

void read_mean_and_deviation(Settings& settings, const std::string& prefix, int64_t channels, ScalingOptions& scaling) {
  scaling.mean = settings.numbers(prefix + "mean", channels, scaling.mean);
  scaling.deviation = settings.numbers(prefix + "std", channels, scaling.deviation);
  if (std::ssize(scaling.mean) != channels || std::ssize(scaling.deviation) != channels)
    throw settings.invalid(prefix + "mean", "given for each channel, as must its std");
  if (std::ranges::min(scaling.deviation) < 1e-15) throw settings.invalid(prefix + "std", "positive");
}

void read_preprocessor(Settings settings, const Network& network, ImageSettings& result) {
  const Processor& processor = processor_of(settings, network);
  read_framing(settings, processor, result.needs);
  ScalingOptions& scaling = result.scaling;
  if (settings.flag("do_normalize", true)) {
    scaling.mean.assign(processor.mean.begin(), processor.mean.end());
    scaling.deviation.assign(processor.deviation.begin(), processor.deviation.end());
    read_mean_and_deviation(settings, "image_", result.needs.channels, scaling);
  } else {
    scaling = {.mean = {0}, .deviation = {1}};
  }
  // Any factor but the usual one says nothing of white, so the numbers are then in the units of the stored values.
  const double factor = settings.flag("do_rescale", true) ? settings.positive("rescale_factor", 1 / kWhite) : 1;
  if (std::abs(factor * kWhite - 1) > 1e-6) {
    scaling.normalize = Normalize::None;
    for (double& value : scaling.mean) value /= factor;
    for (double& value : scaling.deviation) value /= factor;
  }
  settings.require("do_pad", "false");
  settings.ignore(
      "image_mean image_std rescale_factor do_convert_rgb data_format input_data_format return_tensors "
      "device disable_grouping");
  settings.refuse_rest();
}

void read_pretrained_cfg(Settings settings, const Network& network, ImageSettings& result) {
  const std::optional<ResizeFilter> filter = kResizeFilterNames.find(settings.word("interpolation", "bicubic"));
  if (!filter) throw settings.unsupported("interpolation", "bicubic and bilinear");
  const std::string mode = settings.word("crop_mode", "center");
  if (!is_one_of(mode, "center", "squash")) throw settings.unsupported("crop_mode", "center and squash");
  result.needs.resize_rule = {.filter = *filter, .squashes = mode == "squash", .arithmetic = ResizeArithmetic::Pillow};
  result.needs.crop_fraction = read_crop_fraction(settings, 0.875);
  result.scaling = {.mean = {0.485, 0.456, 0.406}, .deviation = {0.229, 0.224, 0.225}};
  read_mean_and_deviation(settings, "", network.graph.input_shape()[0], result.scaling);
  settings.require("label_offset", "0");
  settings.ignore(
      "input_size test_input_size min_input_size fixed_input_size test_crop_pct pool_size test_pool_size "
      "num_classes label_names label_descriptions first_conv classifier custom_load tag architecture "
      "license description origin_url paper_name paper_ids notes url file hf_hub_id hf_hub_filename");
  settings.refuse_rest();
}

/// A model's means or deviations as fractions of white. Arrays whose values do not pass 1 are such fractions already.
std::vector<double> fractions_of_white(const std::vector<float>& values, const InputEncoding& input, bool adds_offset) {
  const auto is_fraction = [](const ValueRange& range) { return range.max <= 1; };
  const bool has_fractions =
      input.form.kind != InputKind::Image && !input.ranges.empty() && std::ranges::all_of(input.ranges, is_fraction);
  std::vector<double> fractions;
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = values[i] + (adds_offset ? input.scaling.offset_of(i) : 0);
    fractions.push_back(parse_number(fmt::format("{:.7g}", value / (has_fractions ? 1 : kWhite))).value());
  }
  return fractions;
}

/// The settings of BitImageProcessor, which can state any size and crop.
ParsedJson framing_settings(const InputEncoding& input) {
  const ImageSize size{input.form.shape[1], input.form.shape[2]};
  const ImageSize whole{uncropped_side(size.height, input.crop_fraction),
                        uncropped_side(size.width, input.crop_fraction)};
  const ResizeRule& rule = input.resize_rule;
  if (!rule.squashes && size.height != size.width) {
    warn(
        "no image processor of transformers resizes to an oblong as convoy does, so it may crop images of other "
        "proportions differently");
  }
  return {{"image_processor_type", "BitImageProcessor"},
          {"do_convert_rgb", input.form.channels() == 3},
          {"do_resize", true},
          {"size", rule.squashes ? ParsedJson{{"height", whole.height}, {"width", whole.width}}
                                 : ParsedJson{{"shortest_edge", std::max(whole.height, whole.width)}}},
          {"resample", rule.filter == ResizeFilter::Bilinear ? kPillowBilinear : kPillowBicubic},
          {"do_center_crop", true},
          {"crop_size", {{"height", size.height}, {"width", size.width}}}};
}

}  // namespace

std::string settings_text(const ParsedJson& settings) {
  return settings.dump(2, ' ', false, ParsedJson::error_handler_t::replace) + '\n';
}

ImageSettings read_image_settings(const HubFiles& files, const Network& network) {
  const Shape& shape = network.graph.input_shape();
  ImageSettings result{.needs = {.channels = shape[0], .size = ImageSize{shape[1], shape[2]}, .resizes = true}};
  const char* file = network.is_timm() ? kHubConfigFile : kHubPreprocessorFile;
  if (!files.contains(file)) return result;
  try {
    Settings settings(files.at(file));
    network.is_timm() ? read_pretrained_cfg(settings.group("pretrained_cfg"), network, result)
                      : read_preprocessor(settings, network, result);
  } catch (const Error& error) {
    throw error.at(file);
  }
  return result;
}

void write_image_settings(HubFiles& files, const Network& network, const InputEncoding& input) {
  const ImageNeeds stored = read_image_settings(files, network).needs;
  const Shape& shape = input.form.shape;
  const bool keeps_framing = stored.size->height == shape[1] && stored.size->width == shape[2] &&
                             stored.crop_fraction == input.crop_fraction && stored.resize_rule == input.resize_rule;
  const std::vector<double> mean = fractions_of_white(input.scaling.mean, input, true);
  const std::vector<double> deviation = fractions_of_white(input.scaling.deviation, input, false);
  if (network.is_timm()) {
    ParsedJson config = parse_json(files.at(kHubConfigFile));
    ParsedJson& settings = config["pretrained_cfg"];
    settings.update({{"mean", mean},
                     {"std", deviation},
                     {"input_size", shape},
                     {"crop_pct", input.crop_fraction},
                     {"interpolation", kResizeFilterNames.name(input.resize_rule.filter)},
                     {"crop_mode", input.resize_rule.squashes ? "squash" : "center"}});
    for (const char* key : {"test_input_size", "test_crop_pct", "test_pool_size"}) settings.erase(key);
    files[kHubConfigFile] = settings_text(config);
    return;
  }
  const auto own = files.find(kHubPreprocessorFile);
  ParsedJson settings = keeps_framing && own != files.end() ? parse_json(own->second) : framing_settings(input);
  settings.update({{"do_rescale", true},
                   {"rescale_factor", 1 / kWhite},
                   {"do_normalize", true},
                   {"image_mean", mean},
                   {"image_std", deviation}});
  files[kHubPreprocessorFile] = settings_text(settings);
}

}  // namespace convoy::hub
