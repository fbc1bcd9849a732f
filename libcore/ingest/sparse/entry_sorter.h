#pragma once

#include <set>
#include <vector>

#include "ingest/output/shuffler.h"
#include "ingest/sample_sink.h"

namespace convoy {

struct FoundEntry {
  int64_t origin;  ///< the entry's line or number in the file, from 1
  uint32_t place;
  float value;
};

/// Gathers one file's entries by sample, in whatever order they come and in bounded memory.
class EntrySorter {
 public:
  EntrySorter(const Path& scratch, SampleSink& sink) : runs_(std::nullopt, scratch), sink_(sink) {}

  void add(int64_t sample, const FoundEntry& entry);

  /// Rejects a sample. Only its first problem goes to the sink.
  void reject(int64_t sample, const Error& problem);

  using Take = FunctionRef<void(int64_t sample, std::optional<ByteView> list)>;
  using Repeat = FunctionRef<Error(int64_t sample, const FoundEntry& first, const FoundEntry& second)>;

  /// Calls `take` for each sample in turn, with its non-zero entries: their rising indices, then their values. A
  /// rejected sample has no list. A sample with two entries at one index is rejected with the Error that `repeat`
  /// returns. Call it once.
  void drain(int64_t samples, Take take, Repeat repeat);

 private:
  void close_run();

  Shuffler runs_;
  SampleSink& sink_;
  int64_t run_sample_ = 0;
  std::vector<FoundEntry> run_;
  std::set<int64_t> rejected_;
};

/// Throws a BadSample that names no file unless `index` is a whole number in [0, count).
uint32_t checked_index(double index, int64_t count, const char* name);

/// Throws a BadSample that names no file unless `value` is finite as a float.
float checked_value(double value);

}  // namespace convoy
