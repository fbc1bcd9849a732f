#pragma once

#include <string>
#include <vector>

#include "base/entries.h"
#include "data/loading/sample_checksum.h"
#include "data/patches.h"

namespace convoy {

/// Consecutive samples of an epoch, ready for a network. In training, it is one rank's share of a step's batch. Each
/// list has a row for each sample, in which the channel varies fastest.
struct Batch {
  Range positions;
  std::vector<std::vector<float>> inputs;  ///< a list for each of the network's inputs
  std::vector<Entries> entries;            ///< in place of `inputs`, if SampleEncoder::gives_entries()
  std::vector<float> targets;              ///< as a Loss takes them: scaled, and then the weight if there is one
  /// The model's class index, its numbers in their own units, or 0 or 1 for each of its labels. Empty if the targets
  /// are per pixel, or are the input or its next tokens.
  std::vector<double> plain_targets;
  std::vector<double> weights;  ///< as stored; empty if the data has none
  std::vector<Patch> patches;   ///< empty unless the targets are per pixel
  std::vector<int64_t> sources;
  std::vector<std::string> ids;  ///< an id is empty if the sample is named by its row
  SampleChecksum checksum;
};

}  // namespace convoy
