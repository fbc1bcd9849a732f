#include "ingest/dataset_writer.h"

#include <algorithm>
#include <utility>

#include "base/machine.h"

namespace convoy {
namespace {

constexpr int64_t kBlockBytes = int64_t{256} << 10;
// A sample this large is a block of its own, so that a rank reads only the samples that it uses.
constexpr size_t kSingleSampleBytes = size_t{16} << 10;
constexpr int64_t kAllOpenBlocksBytes = int64_t{32} << 20;
constexpr int64_t kClosedBlocksBytes = int64_t{16} << 20;

}  // namespace

DatasetWriter::DatasetWriter(const Schema& schema, const std::vector<ShardTarget>& targets, int threads)
    : schema_(schema),
      block_bytes_(std::min(kBlockBytes, kAllOpenBlocksBytes / std::ssize(targets))),
      team_(threads, false),
      open_(targets.size()) {
  allow_many_open_files();
  for (const ShardTarget& target : targets) writers_.emplace_back(target.path, schema, target.identity);
}

void DatasetWriter::add(size_t shard, const Sample& sample) {
  const bool single = sample.input.size() >= kSingleSampleBytes;
  if (single) close_block(shard);
  open_[shard].add(sample);
  if (single || open_[shard].body_bytes() >= block_bytes_) close_block(shard);
}

void DatasetWriter::close_block(size_t shard) {
  if (open_[shard].samples() == 0) return;
  const auto statistics_bytes =
      static_cast<int64_t>(sizeof(Moments)) *
      ((schema_.kind == InputKind::Sparse ? 0 : schema_.channels()) + schema_.targets.outputs());
  closed_bytes_ += open_[shard].body_bytes() + statistics_bytes;
  closed_.push_back({shard, std::exchange(open_[shard], {})});
  if (closed_bytes_ >= kClosedBlocksBytes) write_closed();
}

void DatasetWriter::write_closed() {
  std::vector<PackedBlock> packed(closed_.size());
  team_.for_each(std::ssize(closed_), [&](int64_t i) { packed[i] = pack_block(closed_[i].builder, schema_); });
  for (size_t i = 0; i < packed.size(); ++i) writers_[closed_[i].shard].add(packed[i]);
  closed_.clear();
  closed_bytes_ = 0;
}

std::vector<int64_t> DatasetWriter::finish() {
  for (size_t shard = 0; shard < open_.size(); ++shard) close_block(shard);
  write_closed();
  std::vector<int64_t> sizes;
  for (ShardWriter& writer : writers_) sizes.push_back(writer.finish());
  return sizes;
}

void DatasetWriter::commit() {
  for (ShardWriter& writer : writers_) writer.commit();
}

}  // namespace convoy
