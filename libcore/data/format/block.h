#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/bytes.h"
#include "data/format/raster.h"
#include "data/format/schema.h"

namespace convoy {

/// The least bytes that a block's body spends on each sample besides its fields and its id.
constexpr int64_t kSampleOverheadBytes = 16;
constexpr int64_t kMaxBlockBytes = kMaxSampleBytes + (int64_t{1} << 24);

/// Maps a shard's row numbers, classes and categories to those of a larger data set. An empty list changes nothing.
struct Renumbering {
  int64_t first_source = 0;
  std::vector<int32_t> classes;                               ///< or labels
  std::vector<std::vector<std::vector<int32_t>>> categories;  ///< for each column of each input
};

/// Samples in the uncompressed layout of formats/shard.md: the unit that is read, checked and cached.
class Block {
 public:
  /// Throws Error unless `body` holds exactly `samples` samples that fit `schema`. `tiles` has their rasters' tiles.
  Block(Bytes body, int64_t samples, const Schema& schema, std::shared_ptr<const TileSource> tiles = nullptr);

  int64_t size() const { return samples_; }
  Sample operator[](int64_t index) const;

  /// The targets, or one of the inputs, of all the samples, concatenated.
  ByteView targets() const { return bytes_in(targets_); }
  ByteView inputs(size_t input) const { return bytes_in(inputs_[input]); }

  /// Applies `renumbering` in place. `schema` is the block's own.
  void renumber(const Renumbering& renumbering, const Schema& schema);

  /// A copy of the block with float32 widened to float64 wherever `merged` has float64 and the shard's `own` schema has
  /// not. Call renumber() first.
  Block widened(const Schema& own, const Schema& merged) const;

  /// The offset in the body of each TileEntry, in the order in which a shard stores the tiles.
  std::vector<int64_t> tile_entries(const Schema& schema) const;

 private:
  /// Where one field of all the samples lies in the body.
  struct FieldColumn {
    Range bytes;
    int64_t ends = 0;  ///< the offset of each sample's end within `bytes`, or 0 if all have one size
    int64_t size = 0;  ///< that one size
  };

  ByteView bytes_in(const FieldColumn& column) const {
    return ByteView(body_).subspan(column.bytes.begin, column.bytes.size());
  }
  ByteView cell(const FieldColumn& column, int64_t index) const;
  int64_t measure(FieldColumn& column);

  Bytes body_;
  int64_t samples_;
  std::shared_ptr<const TileSource> tiles_;
  int64_t weights_ = 0;  // their offset in the body, or 0 if there are none
  FieldColumn targets_;
  FieldColumn ids_;
  std::vector<FieldColumn> inputs_;
};

/// Collects the samples of one block.
class BlockBuilder {
 public:
  explicit BlockBuilder(const Schema& schema);

  void add(const Sample& sample);

  /// Forgets the samples, and keeps the memory.
  void clear();

  int64_t samples() const { return std::ssize(columns_[0]) / 8; }
  int64_t body_bytes() const;
  Bytes body() const;

 private:
  size_t inputs_;
  bool has_target_sizes_;
  bool has_weights_;
  std::vector<Bytes> columns_;  // in their order in the body
};

}  // namespace convoy
