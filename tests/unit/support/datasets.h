#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/random.h"
#include "data/dataset.h"
#include "data/encoding/sample_encoder.h"
#include "data/format/shard_writer.h"

namespace convoy {

/// A sample that owns its values.
struct TestSample {
  std::vector<double> input;   ///< with the channel varying fastest
  std::vector<double> target;  ///< the class number, or the numbers; empty without labels
  std::string id;

  bool operator==(const TestSample&) const = default;
};

struct ShardLayout {
  int64_t shards = 1;
  int64_t block_samples = 16;
  uint64_t origin = 1;  ///< data sets that are read together need different ones
};

/// float32 samples whose classes are named "0", "1" and so on.
inline Schema class_schema(const Shape& shape, int classes) {
  Schema schema{{{.shape = shape}}, {.kind = TargetKind::Class}};
  for (int i = 0; i < classes; ++i) schema.targets.names.push_back(std::to_string(i));
  return schema;
}

/// float32 samples whose targets are named "y0", "y1" and so on.
inline Schema number_schema(const Shape& shape, int numbers) {
  Schema schema{{{.shape = shape}}, {.kind = TargetKind::Numbers}};
  for (int i = 0; i < numbers; ++i) schema.targets.names.push_back("y" + std::to_string(i));
  return schema;
}

/// Values that the schema's type holds exactly: in [-1, 1), or from 0 to 255 for uint8. Classes come in turn.
inline std::vector<TestSample> random_samples(const Schema& schema, int64_t count, uint64_t seed = 0) {
  const RandomKey key(seed);
  uint64_t counter = 0;
  const auto byte = [&] { return static_cast<double>(key.bits(counter++) % 256); };
  std::vector<TestSample> samples(count);
  for (int64_t row = 0; row < count; ++row) {
    TestSample& sample = samples[row];
    sample.input.resize(element_count(schema.input().shape));
    for (double& value : sample.input) value = schema.input().dtype == DType::U8 ? byte() : byte() / 128 - 1;
    sample.target.resize(schema.targets.values());
    for (double& value : sample.target) {
      value = schema.targets.kind == TargetKind::Class ? row % schema.targets.outputs() : byte() / 128 - 1;
    }
  }
  return samples;
}

/// `dtype` is uint8, int32 or a floating-point type.
inline Bytes stored_values(const std::vector<double>& values, DType dtype) {
  Bytes bytes;
  if (is_floating(dtype)) {
    bytes.resize(values.size() * size_of(dtype));
    encode_values(values, dtype, bytes.data());
  }
  for (const double value : values) {
    if (dtype == DType::U8) append_value(bytes, static_cast<uint8_t>(value));
    if (dtype == DType::I32) append_value(bytes, static_cast<int32_t>(value));
  }
  return bytes;
}

inline DType target_dtype(const Schema& schema) {
  return schema.targets.kind == TargetKind::Class ? DType::I32 : schema.target_dtype;
}

/// Makes `folder` and writes `samples` there in order, as 1.shard, 2.shard and so on. Returns `folder`.
inline Path write_dataset(const Path& folder, Schema schema, const std::vector<TestSample>& samples,
                          const ShardLayout& layout = {}) {
  std::filesystem::create_directories(folder);
  if (schema.sources.empty()) schema.sources = {{.rows = std::ssize(samples)}};
  for (int64_t shard = 0; shard < layout.shards; ++shard) {
    ShardWriter writer(folder / (std::to_string(shard + 1) + ".shard"), schema,
                       {.index = shard + 1, .count = layout.shards, .origin = layout.origin});
    const Range rows = Range{0, std::ssize(samples)}.part(shard, layout.shards);
    for (int64_t first = rows.begin; first < rows.end; first += layout.block_samples) {
      BlockBuilder block(schema);
      for (int64_t row = first; row < std::min(rows.end, first + layout.block_samples); ++row) {
        const Bytes target = stored_values(samples[row].target, target_dtype(schema));
        const Bytes input = stored_values(samples[row].input, schema.input().dtype);
        block.add({.source = row, .id = samples[row].id, .target = target, .inputs = {input}});
      }
      writer.add(pack_block(block, schema));
    }
    writer.finish();
    writer.commit();
  }
  return folder;
}

/// Every sample, in stored order.
inline std::vector<TestSample> read_samples(const Dataset& data) {
  const Schema& schema = data.schema();
  std::vector<TestSample> samples;
  for (int64_t index = 0; index < std::ssize(data.blocks()); ++index) {
    const Block block = data.read_block(index);
    for (int64_t i = 0; i < block.size(); ++i) {
      TestSample& sample = samples.emplace_back();
      sample.input.resize(element_count(schema.input().shape));
      sample.target.resize(schema.targets.values());
      sample.id = block[i].id;
      decode_values(schema.input().dtype, block[i].inputs[0].data(), sample.input);
      decode_values(target_dtype(schema), block[i].target.data(), sample.target);
    }
  }
  return samples;
}

/// The samples of the first block, as the model takes them.
inline Batch encoded_samples(const Preprocessing& preprocessing, const Dataset& data) {
  const SampleEncoder encoder(preprocessing, data);
  const Block block = data.read_block(0);
  Batch batch = encoder.make_batch(block.size());
  for (int64_t i = 0; i < block.size(); ++i) encoder.encode(block[i], 0, {}, batch, i);
  return batch;
}

}  // namespace convoy
