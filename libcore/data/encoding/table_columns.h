#pragma once

#include "data/encoding/preprocessing.h"

namespace convoy {

/// The columns of a table. An array counts as a table without a header, whose columns are named "1", "2" and so on.
std::vector<Column> columns_of(const InputForm& form);

/// For each of the model's columns, the index of the data's column. The model's input or the data must be a table.
/// Throws Error if a column is missing or holds another type of values.
std::vector<int32_t> match_columns(const InputEncoding& model, const DatasetInput& data);

/// Whether columns are matched by position: the data has named columns, but the model was trained on an array.
bool takes_columns_in_order(const InputForm& model, const InputForm& data);

}  // namespace convoy
