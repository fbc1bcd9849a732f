#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "api/boundary.h"
#include "base/text.h"
#include "data/encoding/raw_input.h"

namespace convoy::api {
namespace {

template <typename Public>
Public public_sample(const Schema& schema, const convoy::Sample& stored) {
  if (schema.inputs.size() > 1 || schema.targets.per_pixel) {
    throw convoy::Error(fmt::format("a Sample cannot hold {}", schema.describe()),
                        "it has one input, and no target for each pixel; Model::predict() takes such a Dataset");
  }
  Public sample{.id = stored.id.empty() ? schema.row_name(stored.source) : std::string(stored.id)};
  decltype(sample.input) channels_last;
  sample.shape = decode_input(schema.input(), stored.inputs[0], stored.tiles, channels_last);
  sample.input.resize(channels_last.size());
  swap_axes(std::span(std::as_const(channels_last)), std::ssize(channels_last) / sample.shape[0], sample.input.data());
  if (schema.targets.kind == TargetKind::Class) {
    sample.label = stored.label();
  } else if (schema.targets.kind == TargetKind::Labels) {
    sample.targets.resize(schema.targets.values());
    for (int64_t i = 0; i < stored.label_count(); ++i) sample.targets[stored.label(i)] = 1;
  } else if (schema.targets.kind == TargetKind::Numbers) {
    sample.targets.resize(schema.targets.values());
    decode_values(schema.target_dtype, stored.target.data(), sample.targets);
  }
  return sample;
}

bool has_wide_values(const convoy::Dataset& data) {
  const Schema& schema = data.schema();
  const auto is_blurred = [](const Moments& moments) { return needs_float64(moments.min, moments.max); };
  const bool is_wide = size_of(schema.input().dtype) >= 4 && schema.input().dtype != DType::F32;
  return schema.target_dtype == DType::F64 ||
         (is_wide && std::ranges::any_of(data.input().statistics().moments, is_blurred));
}

}  // namespace

Dataset::Dataset(const std::filesystem::path& path)
    : state_(with_public_errors([&] { return std::make_unique<State>(State{convoy::Dataset({path})}); })) {
  state_->description =
      describe(state_->data.schema().input(), state_->data.schema().targets, has_wide_values(state_->data));
  int64_t samples = 0;
  for (const BlockEntry& block : state_->data.blocks()) state_->block_ends.push_back(samples += block.samples);
}

Dataset::Dataset(Dataset&& other) noexcept = default;
Dataset& Dataset::operator=(Dataset&& other) noexcept = default;
Dataset::~Dataset() = default;

const Description& Dataset::description() const { return state_->description; }
int64_t Dataset::size() const { return state_->data.samples(); }

convoy::Sample Dataset::State::stored_sample(int64_t index) {
  if (index < 0 || index >= data.samples()) {
    throw convoy::Error(
        fmt::format("{} has {}, and none at index {}", data.name(), count_text(data.samples(), "sample"), index),
        "count from 0 to below size()");
  }
  const auto end = std::ranges::upper_bound(block_ends, index);
  if (const int64_t wanted = end - block_ends.begin(); wanted != open_index) {
    open_block = data.read_block(wanted);
    open_index = wanted;
  }
  const Block& block = open_block.value();
  return block[index - (*end - block.size())];
}

Sample Dataset::read(int64_t index) {
  return with_public_errors([&] { return public_sample<Sample>(state_->data.schema(), state_->stored_sample(index)); });
}

Float64Sample Dataset::read_float64(int64_t index) {
  return with_public_errors(
      [&] { return public_sample<Float64Sample>(state_->data.schema(), state_->stored_sample(index)); });
}

}  // namespace convoy::api
