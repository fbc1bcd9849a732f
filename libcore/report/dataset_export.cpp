#include "report/dataset_export.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/io/console.h"
#include "base/io/csv.h"
#include "base/io/output_file.h"
#include "base/io/progress.h"
#include "base/text.h"
#include "data/encoding/calendar.h"
#include "data/encoding/raw_input.h"
#include "data/format/npy_header.h"
#include "data/image/stored_image.h"

namespace convoy {
namespace {

constexpr size_t kExportBufferBytes = size_t{1} << 18;
constexpr int64_t kSheetSide = 8;  // in images
constexpr int64_t kTileSide = 112;
constexpr int64_t kTileGap = 2;

std::string csv_header(const Schema& schema, bool has_ids) {
  std::vector<std::string> names;
  if (has_ids) names.push_back(schema.settings.id_name.empty() ? "id" : schema.settings.id_name);
  for (int64_t i = 0; i < schema.input().channels(); ++i) {
    names.push_back(schema.input().kind == InputKind::Table ? schema.input().columns[i].name
                                                            : std::to_string(i + schema.input().first_index));
  }
  if (schema.targets.kind == TargetKind::Class)
    names.push_back(schema.settings.label_name.empty() ? "label" : schema.settings.label_name);
  if (schema.targets.kind != TargetKind::Class)
    names.insert(names.end(), schema.targets.names.begin(), schema.targets.names.end());
  if (schema.has_weights) names.push_back(schema.settings.weight_name.empty() ? "weight" : schema.settings.weight_name);
  std::string line;
  for (const std::string& name : names) {
    append_csv_text(line, name);
    line += ',';
  }
  line.back() = '\n';
  return line;
}

void append_csv_row(std::string& text, const Schema& schema, const Sample& sample, const std::vector<double>& values) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (schema.input().kind == InputKind::Table && schema.input().columns[i].is_categorical() &&
        !std::isnan(values[i])) {
      append_csv_text(text, schema.input().columns[i].categories[static_cast<size_t>(values[i])]);
    } else if (schema.input().kind == InputKind::Table && schema.input().columns[i].time != TimeKind::None) {
      text += time_text(values[i], schema.input().columns[i].time);
    } else {
      append_csv_number(text, values[i], schema.input().is_text() ? DType::I32 : schema.input().dtype);
    }
    text += ',';
  }
  for (int64_t i = 0; i < schema.targets.values() && schema.targets.kind != TargetKind::NextToken; ++i) {
    if (schema.targets.kind == TargetKind::Class) {
      append_csv_text(text, schema.targets.names[sample.label()]);
    } else if (schema.targets.kind == TargetKind::Labels) {
      bool applies = false;
      for (int64_t label = 0; label < sample.label_count(); ++label) applies |= sample.label(label) == i;
      text += applies ? '1' : '0';
    } else {
      append_csv_number(text, load_number(sample.target, schema.target_dtype, i), schema.target_dtype);
    }
    text += ',';
  }
  if (schema.has_weights) {
    append_csv_number(text, sample.weight, DType::F64);
  } else {
    text.pop_back();
  }
  text += text.empty() || text.back() == '\n' ? "\"\"\n" : "\n";  // a blank line would be no row
}

void append_planes(Bytes& bytes, ByteView pixels, int64_t channels, int64_t value_bytes) {
  if (channels == 1) return append(bytes, pixels);
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t at = channel * value_bytes; at < std::ssize(pixels); at += channels * value_bytes)
      append(bytes, pixels.subspan(at, value_bytes));
  }
}

/// Bytes and photos are shown as they are. Other arrays are stretched over their range.
void stretch_to_bytes(std::vector<float>& values, const Dataset& data) {
  if (data.schema().input().dtype == DType::U8) return;
  Moments all;
  for (const Moments& channel : data.input().statistics().moments) all.merge(channel);
  for (float& value : values)
    value = all.max > all.min ? static_cast<float>(255 * (value - all.min) / (all.max - all.min)) : 0;
}

/// Draws the whole image, as large as fits, in the tile whose top left pixel is `corner`. With other than three
/// channels, the first is shown in grey.
void draw_tile(const std::vector<float>& values, const Shape& shape, uint8_t* corner, int64_t sheet_width) {
  const int64_t longer = std::max(shape[1], shape[2]);
  const Shape tile{shape[0], std::max<int64_t>(1, shape[1] * kTileSide / longer),
                   std::max<int64_t>(1, shape[2] * kTileSide / longer)};
  std::vector<float> pixels(element_count(tile));
  fit_image(values, shape, tile, 1, pixels);
  for (int64_t pixel = 0; pixel < tile[1] * tile[2]; ++pixel) {
    for (int64_t colour = 0; colour < 3; ++colour) {
      const float value = pixels[pixel * tile[0] + (tile[0] == 3 ? colour : 0)];
      corner[3 * (pixel / tile[2] * sheet_width + pixel % tile[2]) + colour] =
          static_cast<uint8_t>(std::lround(std::clamp(value, 0.0F, 255.0F)));
    }
  }
}

}  // namespace

void print_csv(const Dataset& data) {
  const Schema& schema = data.schema();
  if (!schema.input().is_row() || schema.inputs.size() > 1) {
    throw usage_error(fmt::format("{} holds {}, which have no CSV form", data.name(),
                                  schema.inputs.size() > 1    ? "several inputs"
                                  : schema.input().is_image() ? "images"
                                                              : "arrays"),
                      "use --npy or --png");
  }
  OutputFile output("-");
  std::string text;
  std::vector<double> values;
  bool has_ids = false;
  for (int64_t index = 0; index < std::ssize(data.blocks()); ++index) {
    const Block block = data.read_block(index);
    if (index == 0) {
      has_ids = !schema.settings.id_name.empty() || !block[0].id.empty();
      text = csv_header(schema, has_ids);
    }
    for (int64_t i = 0; i < block.size(); ++i) {
      if (has_ids) {
        append_csv_text(text, block[i].id);
        text += ',';
      }
      decode_input(schema.input(), block[i].inputs[0], block[i].tiles, values);
      append_csv_row(text, schema, block[i], values);
      if (text.size() >= kExportBufferBytes) output.write(bytes_of(std::exchange(text, {})));
    }
  }
  output.write(bytes_of(text));
}

std::string write_npy(const Dataset& data, const Path& path) {
  const Schema& schema = data.schema();
  if (schema.input().has_mixed_sizes()) {
    throw Error(fmt::format("the samples of {} have mixed sizes, so they make no array", data.name()),
                "look at them with --png, or shard each size by itself");
  }
  const bool as_stored = !is_one_of(schema.input().kind, InputKind::Image, InputKind::Sparse, InputKind::Tokens) &&
                         schema.input().dtype != DType::BF16;
  const DType decoded = schema.input().is_text() ? DType::I32 : DType::F32;
  const DType dtype = as_stored ? schema.input().dtype : decoded;
  if (schema.inputs.size() > 1)
    note(fmt::format("only the first input, {}, is written", in_quotes(schema.input().name)));
  Shape shape = schema.input().shape;
  shape.insert(shape.begin(), data.samples());

  OutputFile output(path);
  Bytes bytes;
  Bytes spare;
  append(bytes, bytes_of(npy_header(dtype, shape)));
  std::vector<float> values;
  Progress progress("writing", data.samples());
  for (int64_t index = 0; index < std::ssize(data.blocks()); ++index) {
    const Block block = data.read_block(index);
    for (int64_t i = 0; i < block.size(); ++i) {
      if (!as_stored &&
          decode_input(schema.input(), block[i].inputs[0], block[i].tiles, values) != schema.input().shape)
        throw Error("a shard holds an image of another size than its header's", "make the data set again");
      if (schema.input().is_text()) {
        for (const float id : values) append_value(bytes, static_cast<int32_t>(id));
      } else {
        append_planes(bytes,
                      as_stored ? dense_values(schema.input(), block[i].inputs[0], block[i].tiles, spare)
                                : std::as_bytes(std::span(values)),
                      schema.input().is_row() ? 1 : schema.input().channels(), size_of(dtype));
      }
      if (bytes.size() >= kExportBufferBytes) output.write(std::exchange(bytes, {}));
    }
    progress.advance(block.size());
  }
  output.write(bytes);
  output.commit();
  return fmt::format("wrote {} {} to {}\n", dtype_name(dtype), shape_text(shape), output_name(path));
}

std::string write_sheet(const Dataset& data, const Path& path) {
  const Schema& schema = data.schema();
  if (!schema.input().is_image())
    throw usage_error(
        fmt::format("{} holds {}, not images", data.name(), schema.input().is_row() ? "rows" : "signals or volumes"),
        "use --csv or --npy");
  const int64_t count = std::min(data.samples(), kSheetSide * kSheetSide);
  const int64_t pitch = kTileSide + kTileGap;
  const Shape sheet{3, ceil_div(count, kSheetSide) * pitch + kTileGap, std::min(count, kSheetSide) * pitch + kTileGap};
  std::vector<uint8_t> pixels(element_count(sheet), 128);
  std::vector<std::vector<std::string>> labels(ceil_div(count, kSheetSide));
  std::vector<float> values;
  for (int64_t index = 0, drawn = 0; drawn < count; ++index) {
    const Block block = data.read_block(index);
    for (int64_t i = 0; i < block.size() && drawn < count; ++i, ++drawn) {
      const Shape shape = decode_input(schema.input(), block[i].inputs[0], block[i].tiles, values);
      stretch_to_bytes(values, data);
      const int64_t corner = (drawn / kSheetSide * pitch + kTileGap) * sheet[2] + drawn % kSheetSide * pitch + kTileGap;
      draw_tile(values, shape, &pixels[3 * corner], sheet[2]);
      if (schema.targets.kind == TargetKind::Class && !schema.targets.per_pixel)
        labels[drawn / kSheetSide].push_back(schema.targets.names[block[i].label()]);
    }
  }
  write_whole_file(path, encode_png(pixels, sheet));
  const std::string legend = labels[0].empty() ? "\n" : ", of these classes:\n" + table_text(labels, "l");
  return fmt::format("drew the first {} in {}{}", count_text(count, "image"), output_name(path), legend);
}

}  // namespace convoy
