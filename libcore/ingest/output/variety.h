#pragma once

#include <optional>
#include <string>

#include "ingest/output/shuffler.h"

// How much the inputs of a data set differ. On ordinary data, both functions stop after a few samples.

namespace convoy {

/// Throws Error if there are targets to learn and several samples, and all of them have the same input. With
/// `only_warn` it warns instead.
void require_different_inputs(const Shuffler& samples, const Schema& schema, const std::string& name, bool only_warn);

/// The number of distinct inputs that are possible: the product, over an input's columns or elements, of the number of
/// values that each takes. Returns nothing for image files, or if the product is at least half the number of samples.
std::optional<int64_t> few_combinations(const Shuffler& samples, const Schema& schema);

}  // namespace convoy
