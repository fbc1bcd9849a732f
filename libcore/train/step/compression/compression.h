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
  int64_t rank = 0;  ///< of PowerSGD's factors

  bool is_lossy() const { return kind != Kind::None; }
  std::string text() const;
};

/// Parses --compress. Throws a usage Error.
Compression parse_compression(const std::string& text);

/// A tensor in the flat gradient, with all its axes but the first as columns.
struct GradientMatrix {
  Range place;
  int64_t rows = 1;

  int64_t columns() const { return place.size() / rows; }
};

/// The flat array of what is trained.
struct GradientLayout {
  int64_t size = 0;
  std::vector<GradientMatrix> tensors;  ///< by their places

  /// Those within `part` that PowerSGD at least halves. It sends the others as they are.
  std::vector<GradientMatrix> factored(const Compression& compression, Range part) const;

  /// The values in all the right factors.
  int64_t basis_values(const Compression& compression) const;

  /// The bytes of each sum, in turn, that exchanging `part` takes. It may run past the end, and what lies there is
  /// exact.
  std::vector<int64_t> message_bytes(const Compression& compression, Range part) const;
};

}  // namespace convoy
