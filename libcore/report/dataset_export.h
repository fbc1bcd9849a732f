#pragma once

#include <string>

#include "data/dataset.h"

// A data set's samples in other forms, in their stored order. Each file appears whole or not at all, and what was
// written is returned in words.

namespace convoy {

/// The rows of a table, an array of rows or a sparse data set, on stdout.
void print_csv(const Dataset& data);

/// The inputs, decoded, with images as [sample, channel, row, column].
std::string write_npy(const Dataset& data, const Path& path);

/// The first images, side by side. The words list their labels in the same arrangement.
std::string write_sheet(const Dataset& data, const Path& path);

}  // namespace convoy
