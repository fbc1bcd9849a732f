#pragma once

#include <string>

#include "data/dataset.h"

// Exports a data set's samples, in their stored order. Each file appears whole or not at all. The write_ functions
// return a message that says what they wrote.

namespace convoy {

/// Prints a table, an array of rows or a sparse data set as CSV on stdout.
void print_csv(const Dataset& data);

/// Writes the decoded inputs as a NumPy array, with images as [sample, channel, row, column].
std::string write_npy(const Dataset& data, const Path& path);

/// Writes the first images as a grid in one PNG file. The returned message lists their labels in the same arrangement.
std::string write_sheet(const Dataset& data, const Path& path);

}  // namespace convoy
