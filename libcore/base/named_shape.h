#pragma once

#include <string>

#include "base/shape.h"

namespace convoy {

/// One of a network's inputs, with the shape of a sample.
struct NamedShape {
  std::string name;
  Shape shape;

  bool operator==(const NamedShape&) const = default;
};

}  // namespace convoy
