#include "data/format/block.h"

#include <cmath>

#include "base/error.h"
#include "data/format/listed_array.h"

namespace convoy {
namespace {

// Where each fixed column starts, in bytes per sample. The source numbers come first.
constexpr int64_t kIdSizesColumn = 8;
constexpr int64_t kInputSizesColumn = 12;

void require_layout(bool holds) {
  if (!holds) throw Error("its samples do not fit the schema");
}

void check_categories(const Block& block, const Schema& schema) {
  const std::vector<Column>& columns = schema.columns;
  for (size_t column = 0; column < columns.size(); ++column) {
    const auto count = static_cast<double>(columns[column].categories.size());
    for (int64_t i = 0; i < block.size() && count > 0; ++i) {
      const double category = load_number(block[i].input, schema.dtype, column);
      require_layout(std::isnan(category) || (category >= 0 && category < count));
    }
  }
}

bool is_well_sized(ByteView input, const Schema& schema) {
  if (const ArrayStorage storage(schema); storage.is_list(input)) return storage.is_valid_list(input);
  if (schema.kind != InputKind::Image) return schema.kind == InputKind::Sparse && input.size() % 8 == 0;
  if (input.size() <= sizeof(ImageSummary)) return false;
  const auto summary = load<ImageSummary>(input.data());
  return uint64_t{summary.height} * summary.width <= uint64_t{kMaxSampleBytes};
}

}  // namespace

Block::Block(Bytes body, int64_t samples, const Schema& schema)
    : body_(std::move(body)), samples_(samples), target_bytes_(schema.target_bytes()) {
  const int64_t fixed_bytes = kSampleOverheadBytes + target_bytes_;
  require_layout(samples > 0 && samples <= std::ssize(body_) / fixed_bytes && std::ssize(body_) <= kMaxBlockBytes);
  ids_ = samples * fixed_bytes;
  inputs_ = ids_ + sizes_to_ends(samples * kIdSizesColumn);
  require_layout(inputs_ + sizes_to_ends(samples * kInputSizesColumn) == std::ssize(body_));

  const bool fixed_size = schema.kind == InputKind::Array || schema.kind == InputKind::Table;
  const int64_t input_bytes = schema.input_bytes();
  for (int64_t i = 0; i < samples; ++i) {
    const Sample sample = (*this)[i];
    require_layout((fixed_size && std::ssize(sample.input) == input_bytes) || is_well_sized(sample.input, schema));
    require_layout(sample.source >= 0 && sample.source < kMaxElements);
    require_layout(schema.targets.kind != TargetKind::Class ||
                   (sample.label() >= 0 && sample.label() < schema.targets.outputs()));
  }
  check_categories(*this, schema);
}

/// Sizes compress better and ends are quicker to use, so the column is summed in place. Returns the total.
int64_t Block::sizes_to_ends(int64_t sizes) {
  int64_t total = 0;
  for (int64_t i = 0; i < samples_; ++i) {
    std::byte* cell = body_.data() + sizes + 4 * i;
    total += load<uint32_t>(cell);
    require_layout(total <= std::ssize(body_));
    store(cell, static_cast<uint32_t>(total));
  }
  return total;
}

Range Block::extent(int64_t ends, int64_t index) const {
  const std::byte* cell = body_.data() + ends + 4 * index;
  return {index == 0 ? 0 : load<uint32_t>(cell - 4), load<uint32_t>(cell)};
}

Sample Block::operator[](int64_t index) const {
  const Range id = extent(samples_ * kIdSizesColumn, index);
  const Range input = extent(samples_ * kInputSizesColumn, index);
  return {.source = load<int64_t>(body_.data() + 8 * index),
          .id = text_of(ByteView(body_).subspan(ids_ + id.begin, id.size())),
          .target = targets().subspan(index * target_bytes_, target_bytes_),
          .input = inputs().subspan(input.begin, input.size())};
}

ByteView Block::targets() const {
  return ByteView(body_).subspan(samples_ * kSampleOverheadBytes, samples_ * target_bytes_);
}

ByteView Block::inputs() const { return ByteView(body_).subspan(inputs_); }

void Block::renumber(const Renumbering& renumbering, DType dtype) {
  for (int64_t i = 0; i < samples_; ++i) {
    std::byte* source = body_.data() + 8 * i;
    store(source, load<int64_t>(source) + renumbering.first_source);
    if (renumbering.classes.empty()) continue;
    std::byte* label = body_.data() + samples_ * kSampleOverheadBytes + 4 * i;
    store(label, renumbering.classes[load<int32_t>(label)]);
  }
  const size_t columns = renumbering.categories.size();
  for (size_t column = 0; column < columns; ++column) {
    const std::vector<int32_t>& categories = renumbering.categories[column];
    for (int64_t i = 0; i < samples_ && !categories.empty(); ++i) {
      const auto cell = static_cast<int64_t>(i * columns + column);
      const double old = load_number(inputs(), dtype, cell);
      if (std::isnan(old)) continue;
      const double category = categories[static_cast<size_t>(old)];
      encode_values(std::span(&category, 1), dtype, body_.data() + inputs_ + cell * size_of(dtype));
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
  BlockBuilder builder;
  std::vector<double> target;
  std::vector<double> input;
  for (int64_t i = 0; i < samples_; ++i) {
    Sample sample = (*this)[i];
    sample.target = widen(sample.target, own.target_dtype, merged.target_dtype, target);
    sample.input = widen(sample.input, own.dtype, merged.dtype, input);
    builder.add(sample);
  }
  return {builder.body(), samples_, merged};
}

void BlockBuilder::add(const Sample& sample) {
  append_value(sources_, sample.source);
  append_value(id_sizes_, static_cast<uint32_t>(sample.id.size()));
  append_value(input_sizes_, static_cast<uint32_t>(sample.input.size()));
  append(targets_, sample.target);
  append(ids_, bytes_of(sample.id));
  append(inputs_, sample.input);
}

int64_t BlockBuilder::body_bytes() const {
  return samples() * kSampleOverheadBytes + std::ssize(targets_) + std::ssize(ids_) + std::ssize(inputs_);
}

Bytes BlockBuilder::body() const {
  Bytes body;
  body.reserve(static_cast<size_t>(body_bytes()));
  for (const Bytes* column : {&sources_, &id_sizes_, &input_sizes_, &targets_, &ids_, &inputs_}) append(body, *column);
  return body;
}

}  // namespace convoy
