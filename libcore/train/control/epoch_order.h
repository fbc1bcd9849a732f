#pragma once

#include "data/dataset.h"
#include "data/loading/sample_order.h"
#include "model/model.h"
#include "optim/timetable.h"

namespace convoy {

/// The shuffled order of one epoch of a run. `run` gives the seed and the version of the order.
inline SampleOrder shuffled_order(const Dataset& data, const Timetable& timetable, const Provenance& run,
                                  int64_t epoch) {
  if (run.sample_order == 1) return {data.blocks(), run.seed, epoch};
  return {data.blocks(), run.seed, epoch, EpochBatches{timetable.positions(), timetable.batch_of(0).size()}};
}

}  // namespace convoy
