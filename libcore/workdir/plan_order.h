#pragma once

#include <string>

#include "base/os/shell.h"
#include "data/loading/sample_order.h"

// The plan of a sweep, or of a run in parts, records the version of the sample order with which it began. Tasks that
// begin under a later release keep that version. Otherwise trials would differ in their order, and parts would overlap.

namespace convoy {

/// The version in a plan that has no "sample_order".
constexpr int kSampleOrderOfOldPlans = 1;

/// `arguments` for train, followed by --sample-order unless `version` is train's default.
inline Words with_sample_order(Words arguments, int version) {
  if (version != kSampleOrderVersion) arguments.push_back("--sample-order=" + std::to_string(version));
  return arguments;
}

}  // namespace convoy
