#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/io/file.h"

namespace convoy {

/// An image or a volume that was found, with what is known of it before it is read.
struct ListedImage {
  int64_t source = 0;
  std::string id;
  std::string place;  ///< names the image in messages; empty if `problem` names it already
  Path file;          ///< empty if its bytes come from an archive or a pipe
  std::string label;  ///< its class, or what parse_labels() made of its labels
  std::vector<double> numbers;
  Bytes features;  ///< the second input, if there is one
  double weight = 1;
  std::string group;
  std::optional<Error> problem;  ///< why it cannot be a sample

  Error placed(const Error& error) const { return place.empty() ? error : error.at(place); }
};

}  // namespace convoy
