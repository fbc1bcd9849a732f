#include "bench/summed_arrays.h"

#include <fmt/format.h>

#include "base/text.h"
#include "comm/together.h"

namespace convoy {
namespace {

class HostArrays final : public SummedArrays {
 public:
  HostArrays(Communicator& ranks, AllreduceChoice choice) : allreduce_(ranks, host_settings(choice)) {}

  std::string device() const override { return "cpu"; }
  std::string link() const override { return allreduce_.link(); }

  std::string prepare(int64_t bytes) override {
    const std::optional<AllreduceAlgorithm> method = allreduce_.prepare(bytes);
    return method ? kSumMethodNames.name(*method) : allreduce_.ranks() > 1 ? "shared-memory" : "none";
  }

  void load(std::span<const float> values, std::span<float> sums) override {
    values_ = values;
    sums_ = sums;
  }

  void sum() override { allreduce_.sum(values_, sums_); }
  void finish() override {}
  void fetch() override {}

 private:
  Allreduce allreduce_;
  std::span<const float> values_;
  std::span<float> sums_;
};

class GpuArrays final : public SummedArrays {
 public:
  GpuArrays(Communicator& ranks, int local_rank, AllreduceChoice choice, int64_t most_bytes) {
    together(ranks, [&] {
      device_ = make_device(DeviceKind::Cuda, {.local_rank = local_rank});
      const Accelerator& gpu = *device_->accelerator();
      if (const int64_t free = gpu.free_bytes(); 2 * most_bytes > free) {
        throw Error(fmt::format("two messages of {} do not fit in the {} that {} has free", bytes_text(most_bytes),
                                bytes_text(free), gpu.describe()),
                    "lower -e");
      }
      values_ = gpu.allocate(most_bytes);
      other_ = gpu.allocate(most_bytes);
      summed_ = gpu.make_event();
    });
    device_comm_ = open_device_communicator(*device_->accelerator(), ranks, choice);
  }

  std::string device() const override { return device_->describe(); }
  std::string link() const override { return device_comm_->describe(); }
  std::string prepare(int64_t /*bytes*/) override { return device_comm_->can_be_recorded() ? "nccl" : "staged"; }

  void load(std::span<const float> values, std::span<float> sums) override {
    host_sums_ = sums;
    device_->upload(values, values_.floats());
    sums_ = values.data() == sums.data() ? values_.floats() : other_.floats();
    if (sums_ != values_.floats()) device_->upload(sums, sums_);
  }

  void sum() override { device_comm_->allreduce_sum(values_.floats(), sums_, std::ssize(host_sums_)); }

  void finish() override {
    summed_->place(Queue::Exchange);
    summed_->wait();
  }

  void fetch() override { device_->download(sums_, host_sums_); }

 private:
  std::unique_ptr<Device> device_;
  DeviceBuffer values_;
  DeviceBuffer other_;
  std::unique_ptr<DeviceEvent> summed_;
  std::unique_ptr<DeviceCommunicator> device_comm_;  // destroyed first: freeing memory waits for its sums
  float* sums_ = nullptr;
  std::span<float> host_sums_;
};

}  // namespace

std::unique_ptr<SummedArrays> make_host_arrays(Communicator& ranks, AllreduceChoice choice) {
  return std::make_unique<HostArrays>(ranks, choice);
}

std::unique_ptr<SummedArrays> open_gpu_arrays(Communicator& ranks, int local_rank, AllreduceChoice choice,
                                              int64_t most_bytes) {
  return std::make_unique<GpuArrays>(ranks, local_rank, choice, most_bytes);
}

}  // namespace convoy
