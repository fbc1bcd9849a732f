#pragma once

#include <string_view>

#include "base/error.h"
#include "data/format/schema.h"

namespace convoy {

/// Takes what a reader finds, in source order and from one thread.
class SampleSink {
 public:
  virtual ~SampleSink() = default;

  /// Call once, before the first sample.
  virtual void start(TargetKind kind) = 0;

  /// Copies the sample. A class may have any number, as an index into the names that the reader returns at the end.
  /// Numbers to predict are doubles. `group` is the sample's value of --group, if that was given.
  virtual void add(const Sample& sample, std::string_view group = {}) = 0;

  /// A sample that cannot be read; `problem` names its file and place. With --skip-bad it is listed and counted, and
  /// otherwise this throws it, with a word on --skip-bad added to its hint.
  virtual void reject(const Error& problem) = 0;
};

}  // namespace convoy
