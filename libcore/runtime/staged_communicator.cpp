#include "runtime/staged_communicator.h"

#include <algorithm>

namespace convoy {
namespace {

constexpr int64_t kStagedBytes = int64_t{16} << 20;

class StagedCommunicator final : public DeviceCommunicator {
 public:
  StagedCommunicator(const Accelerator& device, std::unique_ptr<Allreduce> allreduce)
      : device_(device),
        allreduce_(std::move(allreduce)),
        pinned_(device.allocate_pinned(kStagedBytes)),
        copied_(device.make_event()) {}
  ~StagedCommunicator() override { device_.drain(); }
  StagedCommunicator(const StagedCommunicator&) = delete;
  StagedCommunicator& operator=(const StagedCommunicator&) = delete;

  std::string describe() const override { return "MPI, through the host's memory"; }
  bool can_be_recorded() const override { return false; }

  void allreduce_sum(const float* values, float* sums, int64_t count) override { stage(values, sums, count); }
  void allreduce_sum(double* values, int64_t count) override { stage(values, values, count); }

 private:
  /// One buffer is enough: the queue has finished copying a piece in before it copies the next one out.
  template <typename Value>
  void stage(const Value* values, Value* sums, int64_t count) {
    constexpr int64_t kAtOnce = kStagedBytes / int64_t{sizeof(Value)};
    for (int64_t first = 0; first < count; first += kAtOnce) {
      const std::span piece(reinterpret_cast<Value*>(pinned_.bytes()), std::min(kAtOnce, count - first));
      const auto bytes = static_cast<int64_t>(piece.size_bytes());
      device_.copy_out(Queue::Exchange, values + first, piece.data(), bytes);
      copied_->place(Queue::Exchange);
      copied_->wait();
      sum_on_host(piece);
      device_.copy_in(Queue::Exchange, piece.data(), sums + first, bytes);
    }
  }

  void sum_on_host(std::span<float> piece) { allreduce_->sum(piece, piece); }
  void sum_on_host(std::span<double> piece) { allreduce_->sum(piece); }

  const Accelerator& device_;
  std::unique_ptr<Allreduce> allreduce_;
  DeviceBuffer pinned_;
  std::unique_ptr<DeviceEvent> copied_;
};

}  // namespace

std::unique_ptr<DeviceCommunicator> make_staged_communicator(const Accelerator& device,
                                                             std::unique_ptr<Allreduce> allreduce) {
  return std::make_unique<StagedCommunicator>(device, std::move(allreduce));
}

}  // namespace convoy
