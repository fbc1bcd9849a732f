#pragma once

#include <nlohmann/json.hpp>

#include "base/io/json.h"
#include "base/shape.h"

namespace convoy {

/// An input's shape for --json, with null for the sizes that differ between samples.
inline Json shape_json(const Shape& shape) {
  Json sizes = Json::array();
  for (const int64_t size : shape) sizes.push_back(size == 0 ? Json() : Json(size));
  return sizes;
}

}  // namespace convoy
