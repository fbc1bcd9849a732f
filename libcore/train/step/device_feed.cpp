#include "train/step/device_feed.h"

#include <algorithm>
#include <numeric>

#include "base/io/progress.h"
#include "base/os/machine.h"

namespace convoy {
namespace {

constexpr int64_t kLoadedValuesAtOnce = int64_t{1} << 20;

class TableFeed : public DeviceFeed {
 public:
  TableFeed(const Accelerator& device, const TrainSetup& setup)
      : device_(device),
        setup_(setup),
        rows_(setup.queue.value().table_rows(setup.data.samples())),
        input_values_(setup.encoder.input_values()),
        target_values_(setup.encoder.target_values()),
        inputs_(device.allocate(4 * rows_ * input_values_)),
        targets_(device.allocate(4 * rows_ * target_values_)) {}

  SampleTable table() const final { return {inputs_.floats(), targets_.floats(), input_values_, target_values_}; }

 protected:
  const Accelerator& device_;
  const TrainSetup& setup_;
  int64_t rows_;
  int64_t input_values_;
  int64_t target_values_;
  DeviceBuffer inputs_;
  DeviceBuffer targets_;
};

/// The table is the data set, in its stored order.
class ResidentFeed final : public TableFeed {
 public:
  ResidentFeed(const Accelerator& device, const TrainSetup& setup) : TableFeed(device, setup) {
    for (const BlockEntry& block : setup.data.blocks()) block_starts_.push_back(block_starts_.back() + block.samples);
    const int64_t batches = ceil_div(rows_, std::max<int64_t>(usable_cores(), kLoadedValuesAtOnce / input_values_));
    Loader loader(setup.data, setup.encoder, ceil_div(rows_, batches));
    loader.start(SampleOrder(setup.data.blocks()), batches, [&](int64_t number) {
      return Range{0, rows_}.part(number, batches);
    });
    Progress progress("copying the data to the GPU", rows_);
    for (int64_t number = 0; number < batches; ++number) {
      const Batch& batch = loader.next();
      const Range rows = batch.positions;
      device.upload(std::span(batch.inputs).first(rows.size() * input_values_),
                    inputs_.floats() + rows.begin * input_values_);
      device.upload(std::span(batch.targets).first(rows.size() * target_values_),
                    targets_.floats() + rows.begin * target_values_);
      progress.advance(rows.size());
    }
  }

  void start_epoch(const SampleOrder& order, Range /*steps*/, RandomKey /*draws*/) override { order_ = order; }

  SampleChecksum add_step(int64_t step, int64_t /*slot*/, int32_t* rows) override {
    SampleChecksum checksum;
    for (int64_t accum_step = 0; accum_step < setup_.batch_split.accum_steps; ++accum_step) {
      const Range share = setup_.share_of(step, accum_step);
      for (int64_t position = share.begin; position < share.end; ++position) {
        const SampleAddress address = order_.value()[position];
        *rows++ = static_cast<int32_t>(block_starts_[address.block] + address.index);
        checksum.add(address);
      }
    }
    return checksum;
  }

  void send(Range /*slots*/) override {}

 private:
  std::vector<int64_t> block_starts_{0};
  std::optional<SampleOrder> order_;
};

/// The table is a ring of steps, mirrored in pinned memory. Samples are copied to the device while earlier steps run.
class StreamedFeed final : public TableFeed {
 public:
  StreamedFeed(const Accelerator& device, const TrainSetup& setup)
      : TableFeed(device, setup),
        step_rows_(setup.queue.value().step_samples),
        loader_(setup.data, setup.encoder, setup.split.samples_at_once()),
        pinned_inputs_(device.allocate_pinned(4 * rows_ * input_values_)),
        pinned_targets_(device.allocate_pinned(4 * rows_ * target_values_)),
        copied_(device.make_event()) {
    // A step whose samples cannot be read still runs, and its class numbers must be in range.
    std::fill_n(pinned_inputs_.floats(), rows_ * input_values_, 0);
    std::fill_n(pinned_targets_.floats(), rows_ * target_values_, 0);
  }

  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) override {
    setup_.start_loader(loader_, order, steps, draws);
  }

  SampleChecksum add_step(int64_t /*step*/, int64_t slot, int32_t* rows) override {
    std::iota(rows, rows + step_rows_, slot * step_rows_);
    SampleChecksum checksum;
    for (int64_t accum_step = 0; accum_step < setup_.batch_split.accum_steps; ++accum_step) {
      const Batch& batch = loader_.next();
      const int64_t row = slot * step_rows_ + checksum.count;
      const int64_t samples = batch.positions.size();
      std::copy_n(batch.inputs.data(), samples * input_values_, pinned_inputs_.floats() + row * input_values_);
      std::copy_n(batch.targets.data(), samples * target_values_, pinned_targets_.floats() + row * target_values_);
      checksum += batch.checksum;
    }
    return checksum;
  }

  void send(Range slots) override {
    const auto copy = [&](const DeviceBuffer& pinned, const DeviceBuffer& table, int64_t values) {
      const int64_t first = slots.begin * step_rows_ * values;
      device_.copy_in(Queue::Copy, pinned.floats() + first, table.floats() + first,
                      4 * slots.size() * step_rows_ * values);
    };
    copy(pinned_inputs_, inputs_, input_values_);
    copy(pinned_targets_, targets_, target_values_);
    copied_->place(Queue::Copy);
    copied_->hold(Queue::Compute);
  }

 private:
  int64_t step_rows_;
  Loader loader_;
  DeviceBuffer pinned_inputs_;
  DeviceBuffer pinned_targets_;
  std::unique_ptr<DeviceEvent> copied_;
};

}  // namespace

std::unique_ptr<DeviceFeed> make_device_feed(const Accelerator& device, const TrainSetup& setup) {
  if (setup.queue.value().is_resident) return std::make_unique<ResidentFeed>(device, setup);
  return std::make_unique<StreamedFeed>(device, setup);
}

}  // namespace convoy
