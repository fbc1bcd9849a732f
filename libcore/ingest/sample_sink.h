#pragma once

#include <string_view>

#include "base/error.h"
#include "data/format/schema.h"

namespace convoy {

/// Receives the samples that a reader finds, in source order and from one thread.
class SampleSink {
 public:
  virtual ~SampleSink() = default;

  /// Call once, before the first sample.
  virtual void start(TargetKind kind, bool per_pixel) = 0;
  void start(TargetKind kind) { start(kind, false); }

  /// Copies the sample. Its class, or each of its labels, is an index into the names that the reader returns at the
  /// end, in any order. Regression targets are doubles. Targets for each pixel are a raster whose tiles are in
  /// Inputs::tiles(), as are those of the inputs. `group` is the sample's value of --group, if that was given.
  virtual void add(const Sample& sample, std::string_view group = {}) = 0;

  /// Reports a sample that cannot be read; `problem` names the file and the position. With --skip-bad the sample is
  /// listed and counted. Otherwise this throws `problem`, with a hint about --skip-bad.
  virtual void reject(const Error& problem) = 0;
};

}  // namespace convoy
