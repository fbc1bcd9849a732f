#pragma once

#include <algorithm>
#include <vector>

#include "ingest/array/array_reader.h"

namespace convoy {

/// Reads an array's numbers one by one.
class NumberStream {
 public:
  explicit NumberStream(ArrayReader array) : array_(std::move(array)), left_(element_count(array_.shape())) {
    check_holds_numbers(array_.header(), array_.name());
  }

  const std::string& name() const { return array_.name(); }
  const Shape& shape() const { return array_.shape(); }

  /// The caller must not read past the last number.
  double next() {
    if (taken_ == piece_.size()) {
      piece_.resize(std::min<int64_t>(left_, 4096));
      decode_numbers(array_.header(), array_.read(std::ssize(piece_)).data(), piece_);
      left_ -= std::ssize(piece_);
      taken_ = 0;
    }
    return piece_.at(taken_++);
  }

 private:
  ArrayReader array_;
  int64_t left_;
  std::vector<double> piece_;
  size_t taken_ = 0;
};

}  // namespace convoy
