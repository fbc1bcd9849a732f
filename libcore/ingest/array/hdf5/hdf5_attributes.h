#pragma once

#include <string>
#include <vector>

#include "ingest/array/hdf5/hdf5_types.h"

namespace convoy {

/// The attributes of an HDF5 group or data set, which must stay open while this object is used.
class Hdf5Attributes {
 public:
  explicit Hdf5Attributes(int64_t object) : object_(object) {}

  bool has(const std::string& name) const;

  /// Empty unless the attribute is one string.
  std::string text(const std::string& name) const;

  /// Empty if there is no such attribute. Throws Error unless it holds a few numbers, or one number as text.
  std::vector<double> numbers(const std::string& name) const;

  bool has_floats(const std::string& name) const;

 private:
  Hdf5Id open(const std::string& name) const;

  int64_t object_;
};

}  // namespace convoy
