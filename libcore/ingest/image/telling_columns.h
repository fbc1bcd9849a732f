#pragma once

#include <string>
#include <vector>

#include "ingest/io/inputs.h"

namespace convoy {

/// A column of a table of images from which a model could read the answer, or recognise the image.
struct TellingColumn {
  std::string name;
  std::string reason;  ///< as in "it gives away \"label\""
};

/// Reads all the inputs, which are tables, and returns those of `columns` that should not be features: ids, addresses,
/// and columns that follow from one of `targets` or from which it follows.
std::vector<TellingColumn> find_telling_columns(Inputs& inputs, const ShardOptions& options,
                                                const std::vector<std::string>& columns,
                                                const std::vector<std::string>& targets);

}  // namespace convoy
