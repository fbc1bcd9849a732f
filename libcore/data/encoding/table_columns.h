#pragma once

#include "data/encoding/preprocessing.h"

namespace convoy {

/// The rows of an array count as a table without a header, whose columns are named by their numbers.
std::vector<Column> columns_of(const InputForm& form);

/// The data's column for each of the model's, where one of the two is a table. Throws Error if a column is missing or
/// holds another type of values.
std::vector<int32_t> match_columns(const Preprocessing& model, const Dataset& data);

/// Whether the data's columns have names that a model of an array cannot know, and so are taken in their order.
bool takes_columns_in_order(const InputForm& model, const InputForm& data);

}  // namespace convoy
