#pragma once

#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "data/format/schema.h"

namespace convoy {

/// The bytes that a block's body spends on each sample besides its target, id and input.
constexpr int64_t kSampleOverheadBytes = 16;
constexpr int64_t kMaxBlockBytes = kMaxSampleBytes + (int64_t{1} << 24);

/// Maps a shard's row numbers, classes and categories to those of a larger data set. An empty list changes nothing.
struct Renumbering {
  int64_t first_source = 0;
  std::vector<int32_t> classes;
  std::vector<std::vector<int32_t>> categories;  ///< per column
};

/// Samples in the uncompressed layout of formats/shard.md: the unit that is read, checked and cached.
class Block {
 public:
  /// Throws Error unless `body` holds exactly `samples` samples that fit `schema`.
  Block(Bytes body, int64_t samples, const Schema& schema);

  int64_t size() const { return samples_; }
  Sample operator[](int64_t index) const;

  /// The targets, or the inputs, of all the samples, concatenated.
  ByteView targets() const;
  ByteView inputs() const;

  /// Applies `renumbering` in place. `dtype` is the type of the inputs.
  void renumber(const Renumbering& renumbering, DType dtype);

  /// A copy of the block with float32 widened to float64 wherever `merged` has float64 and the shard's `own` schema has
  /// not. Call renumber() first.
  Block widened(const Schema& own, const Schema& merged) const;

 private:
  /// The byte range of id or input `index`. `ends` is the offset in the body of the column that holds their ends.
  Range extent(int64_t ends, int64_t index) const;
  int64_t sizes_to_ends(int64_t sizes);

  Bytes body_;
  int64_t samples_;
  int64_t target_bytes_;
  int64_t ids_ = 0;  // offsets in the body
  int64_t inputs_ = 0;
};

/// Collects the samples of one block.
class BlockBuilder {
 public:
  void add(const Sample& sample);

  int64_t samples() const { return std::ssize(sources_) / 8; }
  int64_t body_bytes() const;
  Bytes body() const;

 private:
  Bytes sources_, id_sizes_, input_sizes_, targets_, ids_, inputs_;
};

}  // namespace convoy
