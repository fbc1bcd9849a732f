#pragma once

#include <optional>

#include "base/error.h"

namespace convoy {

/// A fault of one sample, after which the next can still be read. It belongs in SampleSink::reject().
class BadSample : public Error {
 public:
  using Error::Error;
};

/// Keeps files in step: every part of a sample is read even if one is bad, and the sample is rejected once.
class FirstFault {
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
