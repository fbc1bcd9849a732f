#pragma once

#include "device/cpu/values.h"
#include "graph/ops/axis_taps.h"

// Single-threaded loops in which each voxel of a result reads the source's voxels that VolumeTaps list. A record is
// int32, and has the shape of the pool's output.

namespace convoy::cpu {

struct Gathering {
  const VolumeTaps& taps;
  int64_t channels;
  Range lines;  ///< The result's rows to compute, counted through all its slices and samples.
  ConstValues source;
  Values result;
};

void gather_weighted_sums(const Gathering& job);

/// A voxel without taps gets zeros, and -1 in `record`, which may be null.
void gather_maxima(const Gathering& job, int32_t* record);

/// The backward pass of gather_maxima(): each voxel sums the sources whose `record` names it.
void gather_recorded(const Gathering& job, const int32_t* record);

}  // namespace convoy::cpu
