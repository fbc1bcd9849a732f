#pragma once

#include <set>
#include <vector>

#include "ingest/output/shuffler.h"
#include "ingest/sample_sink.h"

namespace convoy {

struct FoundEntry {
  int64_t origin;  ///< its line or number in the file, from 1
  uint32_t place;
  float value;
};

/// Gathers one file's entries by sample, in whatever order they come and in bounded memory.
class EntrySorter {
 public:
  EntrySorter(const Path& scratch, SampleSink& sink) : runs_(std::nullopt, scratch), sink_(sink) {}

  void add(int64_t sample, const FoundEntry& entry);

  /// Gives the sink the first problem of each sample.
  void reject(int64_t sample, const Error& problem);

  using Take = FunctionRef<void(int64_t sample, std::optional<ByteView> list)>;
  using Repeat = FunctionRef<Error(int64_t sample, const FoundEntry& first, const FoundEntry& second)>;

  /// Call once. Gives each of the samples in turn: as the rising places and then the values that are not zero, or as
  /// nothing if it is rejected. `repeat` describes two entries in one place, for which it is.
  void drain(int64_t samples, Take take, Repeat repeat);

 private:
  void close_run();

  Shuffler runs_;
  SampleSink& sink_;
  int64_t run_sample_ = 0;
  std::vector<FoundEntry> run_;
  std::set<int64_t> rejected_;
};

/// Throws BadSample, which names no place, unless it is a whole number from 0 to below `count`.
uint32_t checked_index(double index, int64_t count, const char* name);

/// Likewise unless it is finite as a float.
float checked_value(double value);

}  // namespace convoy
