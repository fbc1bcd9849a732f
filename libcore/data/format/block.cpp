#include "data/format/block.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "data/format/listed_array.h"
#include "data/format/token_row.h"

namespace convoy {
namespace {

void require_layout(bool holds) {
  if (!holds) throw Error("its samples do not fit the schema");
}

void check_categories(const Block& block, size_t input, const InputForm& form) {
  for (size_t column = 0; column < form.columns.size(); ++column) {
    const auto count = static_cast<double>(form.columns[column].categories.size());
    for (int64_t i = 0; i < block.size() && count > 0; ++i) {
      const double category = load_number(block.inputs(input), form.dtype, i * form.channels() + column);
      require_layout(std::isnan(category) || (category >= 0 && category < count));
    }
  }
}

/// `dense_bytes` is InputForm::bytes().
bool is_well_sized(ByteView input, const InputForm& form, int64_t dense_bytes) {
  if (form.is_text()) return TokenRow{input, form.dtype}.is_valid(form.text);
  if (is_one_of(form.kind, InputKind::Array, InputKind::Table) && std::ssize(input) == dense_bytes) return true;
  if (const ArrayStorage storage(form); storage.is_list(input)) return storage.is_valid_list(input);
  if (form.kind == InputKind::Raster) return Raster::is_valid(input, form);
  if (form.kind != InputKind::Image) return form.kind == InputKind::Sparse && input.size() % 8 == 0;
  if (input.size() <= sizeof(ImageSummary)) return false;
  const auto summary = load<ImageSummary>(input.data());
  return uint64_t{summary.height} * summary.width <= uint64_t{kMaxSampleBytes};
}

bool is_valid_target(const Sample& sample, const Schema& schema) {
  if (schema.targets.per_pixel) {
    const InputForm form = schema.target_raster();
    return Raster::is_valid(sample.target, form) &&
           Raster(sample.target, form).extent() == extent_of(schema.input(), sample.inputs[0]);
  }
  if (!is_one_of(schema.targets.kind, TargetKind::Class, TargetKind::Labels)) return true;
  for (int64_t i = 0; i < sample.label_count(); ++i) {
    if (sample.label(i) < 0 || sample.label(i) >= schema.targets.outputs()) return false;
  }
  return sample.target.size() % 4 == 0;
}

}  // namespace

Block::Block(Bytes body, int64_t samples, const Schema& schema, std::shared_ptr<const TileSource> tiles)
    : body_(std::move(body)), samples_(samples), tiles_(std::move(tiles)), inputs_(schema.inputs.size()) {
  require_layout(samples > 0 && samples <= std::ssize(body_) / kSampleOverheadBytes &&
                 std::ssize(body_) <= kMaxBlockBytes);
  int64_t next = 8 * samples;  // the sources come first
  const auto take = [&](int64_t bytes) {
    require_layout(bytes <= std::ssize(body_) - next);
    next += bytes;
    return Range{next - bytes, next};
  };
  const std::optional<int64_t> target_bytes = schema.target_bytes();
  ids_.ends = take(4 * samples).begin;
  for (FieldColumn& input : inputs_) input.ends = take(4 * samples).begin;
  if (!target_bytes) targets_.ends = take(4 * samples).begin;
  if (schema.has_weights) weights_ = take(8 * samples).begin;
  targets_.size = target_bytes.value_or(0);
  targets_.bytes = take(target_bytes ? *target_bytes * samples : measure(targets_));
  ids_.bytes = take(measure(ids_));
  for (FieldColumn& input : inputs_) input.bytes = take(measure(input));
  require_layout(next == std::ssize(body_));

  for (size_t input = 0; input < inputs_.size(); ++input) {
    const InputForm& form = schema.inputs[input];
    const int64_t dense_bytes = form.bytes();
    for (int64_t i = 0; i < samples; ++i) require_layout(is_well_sized(cell(inputs_[input], i), form, dense_bytes));
    check_categories(*this, input, form);
  }
  for (int64_t i = 0; i < samples; ++i) {
    const Sample sample = (*this)[i];
    require_layout(sample.source >= 0 && sample.source < kMaxElements && is_valid_target(sample, schema));
    require_layout(sample.weight >= 0 && std::isfinite(sample.weight));
  }
}

/// Returns the column's bytes in all. Sizes compress better and ends are quicker to use, so they are summed in place.
/// Equal sizes are not looked up at all, which saves a miss in the cache for each sample.
int64_t Block::measure(FieldColumn& column) {
  column.size = load<uint32_t>(&body_[column.ends]);
  bool are_equal = true;
  int64_t total = 0;
  for (int64_t i = 0; i < samples_; ++i) {
    std::byte* size = &body_[column.ends + 4 * i];
    are_equal &= load<uint32_t>(size) == column.size;
    total += load<uint32_t>(size);
    require_layout(total <= std::ssize(body_));
    store(size, static_cast<uint32_t>(total));
  }
  if (are_equal) column.ends = 0;
  return total;
}

ByteView Block::cell(const FieldColumn& column, int64_t index) const {
  if (column.ends == 0) return bytes_in(column).subspan(index * column.size, column.size);
  const std::byte* end = body_.data() + column.ends + 4 * index;
  const uint32_t begin = index == 0 ? 0 : load<uint32_t>(end - 4);
  return bytes_in(column).subspan(begin, load<uint32_t>(end) - begin);
}

Sample Block::operator[](int64_t index) const {
  Sample sample;
  sample.source = load<int64_t>(body_.data() + 8 * index);
  sample.id = text_of(cell(ids_, index));
  sample.target = cell(targets_, index);
  if (weights_ != 0) sample.weight = load<double>(body_.data() + weights_ + 8 * index);
  sample.tiles = tiles_.get();
  for (size_t input = 0; input < inputs_.size(); ++input) sample.inputs[input] = cell(inputs_[input], index);
  return sample;
}

void Block::renumber(const Renumbering& renumbering, const Schema& schema) {
  for (int64_t i = 0; i < samples_; ++i) store(&body_[8 * i], load<int64_t>(&body_[8 * i]) + renumbering.first_source);
  // A mask's pixels name their classes, and so need no new numbers.
  if (!renumbering.classes.empty() && !schema.targets.per_pixel) {
    for (int64_t at = targets_.bytes.begin; at < targets_.bytes.end; at += 4)
      store(&body_[at], renumbering.classes[load<int32_t>(&body_[at])]);
  }
  for (size_t input = 0; input < renumbering.categories.size(); ++input) {
    const DType dtype = schema.inputs[input].dtype;
    const size_t columns = renumbering.categories[input].size();
    for (size_t column = 0; column < columns; ++column) {
      const std::vector<int32_t>& categories = renumbering.categories[input][column];
      for (int64_t i = 0; i < samples_ && !categories.empty(); ++i) {
        const auto place = static_cast<int64_t>(i * columns + column);
        const double old = load_number(inputs(input), dtype, place);
        if (std::isnan(old)) continue;
        const double category = categories[static_cast<size_t>(old)];
        encode_values(std::span(&category, 1), dtype, &body_[inputs_[input].bytes.begin + place * size_of(dtype)]);
      }
    }
  }
}

Block Block::widened(const Schema& own, const Schema& merged) const {
  const auto widen = [](ByteView values, DType from, DType to, std::vector<double>& doubles) {
    if (from == to) return values;
    doubles.resize(values.size() / size_of(from));
    decode_values(from, values.data(), doubles);
    return ByteView(std::as_bytes(std::span(doubles)));
  };
  BlockBuilder builder(merged);
  std::vector<double> target;
  std::vector<std::vector<double>> wide(inputs_.size());
  for (int64_t i = 0; i < samples_; ++i) {
    Sample sample = (*this)[i];
    sample.target = widen(sample.target, own.target_dtype, merged.target_dtype, target);
    for (size_t input = 0; input < inputs_.size(); ++input)
      sample.inputs[input] =
          widen(sample.inputs[input], own.inputs[input].dtype, merged.inputs[input].dtype, wide[input]);
    builder.add(sample);
  }
  return {builder.body(), samples_, merged, tiles_};
}

std::vector<int64_t> Block::tile_entries(const Schema& schema) const {
  std::vector<int64_t> offsets;
  const auto list = [&](const FieldColumn& column, const InputForm& form) {
    for (int64_t i = 0; i < samples_ && form.kind == InputKind::Raster; ++i) {
      const ByteView value = cell(column, i);
      for (int64_t tile = 0, tiles = Raster(value, form).tile_count(); tile < tiles; ++tile)
        offsets.push_back(value.data() - body_.data() + Raster::entry_offset(tile));
    }
  };
  if (schema.targets.per_pixel) list(targets_, schema.target_raster());
  for (size_t input = 0; input < inputs_.size(); ++input) list(inputs_[input], schema.inputs[input]);
  return offsets;
}

BlockBuilder::BlockBuilder(const Schema& schema)
    : inputs_(schema.inputs.size()),
      has_target_sizes_(!schema.target_bytes()),
      has_weights_(schema.has_weights),
      columns_(4 + 2 * inputs_ + (has_target_sizes_ ? 1 : 0) + (has_weights_ ? 1 : 0)) {}

void BlockBuilder::add(const Sample& sample) {
  const auto inputs = std::span(sample.inputs).first(inputs_);
  auto column = columns_.begin();
  append_value(*column++, sample.source);
  append_value(*column++, static_cast<uint32_t>(sample.id.size()));
  for (const ByteView input : inputs) append_value(*column++, static_cast<uint32_t>(input.size()));
  if (has_target_sizes_) append_value(*column++, static_cast<uint32_t>(sample.target.size()));
  if (has_weights_) append_value(*column++, sample.weight);
  append(*column++, sample.target);
  append(*column++, bytes_of(sample.id));
  for (const ByteView input : inputs) append(*column++, input);
}

void BlockBuilder::clear() {
  for (Bytes& column : columns_) column.clear();
}

int64_t BlockBuilder::body_bytes() const {
  int64_t bytes = 0;
  for (const Bytes& column : columns_) bytes += std::ssize(column);
  return bytes;
}

Bytes BlockBuilder::body() const {
  Bytes body;
  body.reserve(static_cast<size_t>(body_bytes()));
  for (const Bytes& column : columns_) append(body, column);
  return body;
}

}  // namespace convoy
