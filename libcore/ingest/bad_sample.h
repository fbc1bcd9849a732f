#pragma once

#include <optional>

#include "base/error.h"

namespace convoy {

/// An error in one sample that leaves the next sample readable. Readers pass it to SampleSink::reject().
class BadSample : public Error {
 public:
  using Error::Error;
};

/// Returns `read()`. If that throws a BadSample, `place()` is put before its message.
template <typename Read, typename Place>
auto read_at_place(const Read& read, const Place& place) {
  try {
    return read();
  } catch (const BadSample& fault) {
    throw BadSample(fault.at(place()).what(), fault.hint());
  }
}

/// Keeps the first BadSample thrown while the parts of one sample are read. Every part is read even if one is bad, so
/// that the files stay in step and the sample is rejected once.
class FirstSampleError {
 public:
  template <typename Read>
  void attempt(const Read& read) {
    try {
      read();
    } catch (const BadSample& fault) {
      if (!fault_) fault_ = fault;
    }
  }

  const std::optional<BadSample>& fault() const { return fault_; }

 private:
  std::optional<BadSample> fault_;
};

}  // namespace convoy
