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

  /// Writes the rows of the step's samples, round after round. `slot` is the step's place in the ring of windows, and
  /// the device must have finished the last step there. Throws the Error that kept a sample from being read.
  virtual SampleLedger add_step(int64_t step, int64_t slot, int32_t* rows) = 0;

  /// What joins the compute queue from now on finds the samples of these slots.
  virtual void send(Range slots) = 0;
};

/// Both must outlive it. If the plan's data is resident, this reads all of it.
std::unique_ptr<DeviceFeed> make_device_feed(const Accelerator& device, const TrainSetup& setup);

}  // namespace convoy
