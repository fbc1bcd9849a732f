#include "ingest/output/dataset_writer.h"

#include <algorithm>
#include <utility>

#include "base/os/machine.h"

namespace convoy {
namespace {

constexpr int64_t kBlockBytes = int64_t{256} << 10;
// A sample this large is a block of its own, so that a rank reads only the samples that it uses.
constexpr size_t kSingleSampleBytes = size_t{16} << 10;
constexpr int64_t kAllOpenBlocksBytes = int64_t{32} << 20;
constexpr int64_t kClosedBlocksBytes = int64_t{8} << 20;

}  // namespace

DatasetWriter::DatasetWriter(const Schema& schema, const TileSpool& tiles, const std::vector<ShardTarget>& targets,
                             int threads)
    : schema_(schema),
      tiles_(tiles),
      block_bytes_(std::min(kBlockBytes, kAllOpenBlocksBytes / std::ssize(targets))),
      thread_pool_(threads, false),
      open_(targets.size(), BlockBuilder(schema)) {
  allow_many_open_files();
  for (const ShardTarget& target : targets) writers_.emplace_back(target.path, schema, target.identity);
}

void DatasetWriter::add(size_t shard, const Sample& sample) {
  size_t bytes = sample.target.size();
  for (size_t i = 0; i < schema_.inputs.size(); ++i) bytes += sample.inputs[i].size();
  const bool single = bytes >= kSingleSampleBytes;
  if (single) close_block(shard);
  open_[shard].add(sample);
  if (single || open_[shard].body_bytes() >= block_bytes_) close_block(shard);
}

void DatasetWriter::close_block(size_t shard) {
  if (open_[shard].samples() == 0) return;
  const auto statistics_bytes =
      static_cast<int64_t>(sizeof(Moments)) *
      ((schema_.input().kind == InputKind::Sparse ? 0 : schema_.input().channels()) + schema_.targets.outputs());
  closed_bytes_ += open_[shard].body_bytes() + statistics_bytes;
  closed_.push_back({shard, std::exchange(open_[shard], BlockBuilder(schema_))});
  if (!spare_.empty()) {
    open_[shard] = std::move(spare_.back().builder);
    open_[shard].clear();
    spare_.pop_back();
  }
  if (closed_bytes_ >= kClosedBlocksBytes) hand_over_closed();
}

void DatasetWriter::hand_over_closed() {
  if (writing_.valid()) writing_.get();
  spare_ = std::exchange(handed_over_, std::exchange(closed_, {}));
  std::erase_if(spare_, [](const ClosedBlock& block) { return block.builder.samples() == 1; });  // these may be huge
  // Very large samples are written at once, so that only one is held.
  const bool is_large = std::exchange(closed_bytes_, 0) > 2 * kClosedBlocksBytes;
  if (thread_pool_.size() > 1 && !is_large) {
    writing_ = std::async(std::launch::async, [this] { write_handed_over(); });
    return;
  }
  write_handed_over();
  if (!is_large) return;
  handed_over_.clear();
  packed_.clear();
}

void DatasetWriter::write_handed_over() {
  packed_.resize(handed_over_.size());
  thread_pool_.for_each(std::ssize(packed_),
                        [&](int64_t i) { packed_[i] = pack_block(handed_over_[i].builder, schema_, &tiles_); });
  for (size_t i = 0; i < packed_.size(); ++i) writers_[handed_over_[i].shard].add(packed_[i]);
}

std::vector<int64_t> DatasetWriter::finish() {
  for (size_t shard = 0; shard < open_.size(); ++shard) close_block(shard);
  hand_over_closed();
  if (writing_.valid()) writing_.get();
  std::vector<int64_t> sizes;
  for (ShardWriter& writer : writers_) sizes.push_back(writer.finish());
  return sizes;
}

void DatasetWriter::commit() {
  for (ShardWriter& writer : writers_) writer.commit();
}

}  // namespace convoy
