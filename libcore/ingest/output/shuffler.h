#pragma once

#include <future>
#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "base/io/file.h"
#include "base/random.h"
#include "data/format/schema.h"

namespace convoy {

/// Holds any number of samples in bounded memory, and gives them back in a random order: an external merge sort on a
/// random key. The order depends on the key and the source numbers alone.
class Shuffler {
 public:
  /// Without `key`, samples come back in order of their source numbers. Whenever half of `memory_bytes` is full,
  /// another thread sorts that half into a file in `scratch` while the other half fills.
  Shuffler(std::optional<RandomKey> key, Path scratch, int64_t memory_bytes = int64_t{128} << 20);
  Shuffler(const Shuffler&) = delete;
  Shuffler& operator=(const Shuffler&) = delete;

  void add(const Sample& sample);

  int64_t samples() const { return samples_; }
  int64_t bytes() const { return bytes_; }

  /// A hash of all the samples, in the order added.
  uint64_t content_hash() const { return content_hash_; }

  /// A sample's sort key, which differs for every source number. drain() gives the samples in rising order of it.
  uint64_t order(int64_t source) const {
    return key_ ? key_->bits(static_cast<uint64_t>(source)) : static_cast<uint64_t>(source);
  }

  /// Whether `holds` is true of every sample. It stops at the first that fails. Call it before drain().
  bool all_of(FunctionRef<bool(const Sample&)> holds) const;

  /// Passes every sample to `sink`, in shuffled order. Call it once, after the last add().
  void drain(FunctionRef<void(const Sample&)> sink);

 private:
  struct Entry {
    uint64_t key;
    size_t offset;
  };

  /// Records in memory.
  struct Run {
    Bytes records;
    std::vector<Entry> entries;

    void reserve(int64_t bytes);
    void sort_entries();
    /// Visits the records in the order of their keys.
    void visit_sorted(FunctionRef<void(const std::byte*)> visit);
  };

  void spill();
  void finish_spill() const;

  std::optional<RandomKey> key_;
  Path scratch_;
  int64_t memory_bytes_;
  int64_t samples_ = 0;
  int64_t bytes_ = 0;
  uint64_t content_hash_ = 0;

  Run filling_;
  Run spilling_;
  std::optional<File> spilled_;
  std::vector<Range> runs_;          // the byte ranges of the sorted runs in `spilled_`
  mutable std::future<void> spill_;  // declared last, so that it ends before the members that it uses
};

}  // namespace convoy
