#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/shape.h"

namespace convoy {

struct Compression {
  enum class Kind : uint8_t { None, Bf16, F16, PowerSgd };
  static constexpr int64_t kLargestRank = 64;

  Kind kind = Kind::None;
  int64_t rank = 0;  ///< the matrix rank of PowerSGD's factors

  bool is_lossy() const { return kind != Kind::None; }
  std::string text() const;
};

/// Parses --compress. Throws a usage Error.
Compression parse_compression(const std::string& text);

/// A tensor in the flat gradient, seen as a matrix. Its first axis gives the rows, and the other axes the columns.
struct GradientMatrix {
  Range place;
  int64_t rows = 1;

  int64_t columns() const { return place.size() / rows; }
};

/// Where each trained tensor lies in the flat gradient.
struct GradientLayout {
  int64_t size = 0;
  std::vector<GradientMatrix> tensors;  ///< sorted by place

  /// The tensors within `part` that PowerSGD shrinks by half or more. The others are sent uncompressed.
  std::vector<GradientMatrix> factored(const Compression& compression, Range part) const;

  /// The number of values in all of PowerSGD's right factors.
  int64_t basis_values(const Compression& compression) const;

  /// The size of each allreduce that exchanging `part` takes, in order. `part` may run past the gradient's end, and the
  /// values there are not compressed.
  std::vector<int64_t> message_bytes(const Compression& compression, Range part) const;
};

}  // namespace convoy
