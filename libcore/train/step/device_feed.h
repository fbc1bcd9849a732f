#pragma once

#include <memory>

#include "device/accelerator.h"
#include "train/config/train_setup.h"

namespace convoy {

/// Brings a rank's samples into a table in an accelerator's memory, and says in which rows a step finds them.
class DeviceFeed {
 public:
  virtual ~DeviceFeed() = default;

  virtual SampleTable table() const = 0;

  /// As Strategy::start_epoch().
  virtual void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) = 0;

  /// Writes to `rows` the table row of each of the step's samples. `slot` is the step's place in the ring of windows,
  /// and the device must have finished the previous step in that slot. Throws Error if a sample cannot be read.
  virtual SampleChecksum add_step(int64_t step, int64_t slot, int32_t* rows) = 0;

  /// Copies the samples of `slots` to the device. Work that is queued for computing afterwards waits for the copy.
  virtual void send(Range slots) = 0;
};

/// Both arguments must outlive the feed. If QueuePlan::is_resident is set, this reads the whole data set.
std::unique_ptr<DeviceFeed> make_device_feed(const Accelerator& device, const TrainSetup& setup);

}  // namespace convoy
