#pragma once

#include <cstdint>
#include <string>

#include "base/io/file.h"

namespace convoy {

/// Keeps an input of unknown length from filling the disk that it is copied to.
class DiskReserve {
 public:
  /// Reserves a tenth of the space that is free now, where File::temporary(`folder`) writes.
  explicit DiskReserve(const Path& folder);

  /// Throws Error, which names `input`, once only the reserve is left.
  void check(const std::string& input) const;

 private:
  int64_t free_bytes() const;

  File probe_;
  int64_t reserve_;
};

}  // namespace convoy
