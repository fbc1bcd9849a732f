#include "train/step/device_feed.h"

#include <algorithm>
#include <numeric>

#include "base/io/progress.h"
#include "base/os/machine.h"

namespace convoy {
namespace {

constexpr int64_t kLoadedValuesAtOnce = int64_t{1} << 20;

/// The lists of a batch, in the order of a SampleTable.
std::vector<const float*> fields_of(const Batch& batch) {
  std::vector<const float*> fields;
  for (const std::vector<float>& input : batch.inputs) fields.push_back(input.data());
  fields.push_back(batch.targets.data());
  return fields;
}

class TableFeed : public DeviceFeed {
 public:
  TableFeed(const Accelerator& device, const TrainSetup& setup)
      : device_(device), setup_(setup), rows_(setup.queue.value().table_rows(setup.data.samples())) {
    std::vector<TensorId> tensors = setup.program.inputs;
    tensors.push_back(setup.program.targets);
    for (const TensorId tensor : tensors) {
      const int64_t values = setup.program.tensors[tensor].place.size();
      table_.push_back({fields_.emplace_back(device.allocate(4 * rows_ * values)).floats(), values});
    }
  }

  SampleTable table() const final { return table_; }

 protected:
  const Accelerator& device_;
  const TrainSetup& setup_;
  int64_t rows_;
  std::vector<DeviceBuffer> fields_;
  SampleTable table_;
};

/// The table is the data set, in its stored order.
class ResidentFeed final : public TableFeed {
 public:
  ResidentFeed(const Accelerator& device, const TrainSetup& setup) : TableFeed(device, setup) {
    for (const BlockEntry& block : setup.data.blocks()) block_starts_.push_back(block_starts_.back() + block.samples);
    const int64_t batches =
        ceil_div(rows_, std::max<int64_t>(usable_cores(), kLoadedValuesAtOnce / setup.encoder.input_values()));
    Loader loader(setup.data, setup.encoder, ceil_div(rows_, batches));
    loader.start(SampleOrder(setup.data.blocks()), batches, [&](int64_t number) {
      return Range{0, rows_}.part(number, batches);
    });
    Progress progress("copying the data to the GPU", rows_);
    for (int64_t number = 0; number < batches; ++number) {
      const Batch& batch = loader.next();
      const Range rows = batch.positions;
      const std::vector<const float*> fields = fields_of(batch);
      for (size_t i = 0; i < fields.size(); ++i) {
        const int64_t values = table_[i].values;
        device.upload(std::span(fields[i], rows.size() * values), fields_[i].floats() + rows.begin * values);
      }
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
        copied_(device.make_event()) {
    // A step whose samples cannot be read still runs, and its class numbers must be in range.
    for (const FieldTable& field : table_)
      std::fill_n(pinned_.emplace_back(device.allocate_pinned(4 * rows_ * field.values)).floats(), rows_ * field.values,
                  0);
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
      const std::vector<const float*> fields = fields_of(batch);
      for (size_t i = 0; i < fields.size(); ++i)
        std::copy_n(fields[i], samples * table_[i].values, pinned_[i].floats() + row * table_[i].values);
      checksum += batch.checksum;
    }
    return checksum;
  }

  void send(Range slots) override {
    for (size_t i = 0; i < fields_.size(); ++i) {
      const int64_t slot_values = step_rows_ * table_[i].values;
      const int64_t first = slots.begin * slot_values;
      device_.copy_in(Queue::Copy, pinned_[i].floats() + first, fields_[i].floats() + first,
                      4 * slots.size() * slot_values);
    }
    copied_->place(Queue::Copy);
    copied_->hold(Queue::Compute);
  }

 private:
  int64_t step_rows_;
  Loader loader_;
  std::vector<DeviceBuffer> pinned_;
  std::unique_ptr<DeviceEvent> copied_;
};

}  // namespace

std::unique_ptr<DeviceFeed> make_device_feed(const Accelerator& device, const TrainSetup& setup) {
  if (setup.queue.value().is_resident) return std::make_unique<ResidentFeed>(device, setup);
  return std::make_unique<StreamedFeed>(device, setup);
}

}  // namespace convoy
