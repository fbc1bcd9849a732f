#include <array>
#include <cstring>

#include "comm/activity.h"
#include "train/step/device_feed.h"
#include "train/step/device_step.h"
#include "train/strategies/strategy.h"

namespace convoy {
namespace {

/// Steps that go to the device together.
struct StepWindow {
  DeviceBuffer step_params;  ///< step_params and reports are in pinned memory
  DeviceBuffer reports;
  std::unique_ptr<DeviceEvent> done;
  std::vector<int64_t> batch_sizes;
  std::vector<StepResult> results;  ///< as far as the host knows them
  size_t taken = 0;
};

class QueuedStrategy final : public Strategy {
 public:
  QueuedStrategy(ExecutionContext& context, const TrainSetup& setup, DeviceCommunicator* device_comm)
      : Strategy(context, setup),
        device_(*context.device.accelerator()),
        setup_(setup),
        window_steps_(setup.queue.value().window_steps),
        feed_(make_device_feed(device_, setup)),
        step_(context, setup, device_comm, feed_->table(), arrays()) {
    for (StepWindow& window : windows_) {
      window.step_params = device_.allocate_pinned(window_steps_ * step_.params_bytes());
      window.reports = device_.allocate_pinned(window_steps_ * int64_t{sizeof(StepReport)});
      window.done = device_.make_event();
      std::memset(window.step_params.bytes(), 0, window_steps_ * step_.params_bytes());
    }
  }
  ~QueuedStrategy() override { device_.drain(); }
  QueuedStrategy(const QueuedStrategy&) = delete;
  QueuedStrategy& operator=(const QueuedStrategy&) = delete;

  int64_t depth() const override { return 2 * window_steps_; }
  void set_scale(const LossScale& scale) override { step_.set_scale(scale); }

  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) override {
    feed_->start_epoch(order, steps, draws);
  }

  void begin_step(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests) override {
    StepWindow& window = windows_[filling_];
    ensure(window.taken == 0, "a window is free when it is filled again");
    const int64_t index = std::ssize(window.results);
    std::byte* place = window.step_params.bytes() + index * step_.params_bytes();
    StepResult& result = window.results.emplace_back();
    try {
      result.samples = feed_->add_step(step, filling_ * window_steps_ + index,
                                       reinterpret_cast<int32_t*>(place + sizeof(StepParams)));
    } catch (...) {
      result.failure = std::current_exception();  // the other ranks still expect this step's exchanges
    }
    const Range batch = setup_.timetable.batch_of(step);
    const StepParams params{key, batch.begin, rule, flags_of(result.failure != nullptr, requests)};
    std::memcpy(place, &params, sizeof(params));
    window.batch_sizes.push_back(batch.size());
    if (index + 1 == window_steps_) send_window();
  }

  StepResult finish_step() override {
    if (oldest_ == filling_) send_window();
    StepWindow& window = windows_[oldest_];
    if (window.taken == 0) {
      const ExchangeScope waiting;  // for the watchdog, since the device may be waiting for other ranks
      window.done->wait();
    }
    StepReport report;
    std::memcpy(&report, window.reports.bytes() + window.taken * sizeof(report), sizeof(report));
    StepResult result = window.results.at(window.taken++);
    result.take(report.scalars);
    result.status = report.status;
    result.scale = report.scale;
    if (window.taken == window.results.size()) {
      window.results.clear();
      window.batch_sizes.clear();
      window.taken = 0;
      oldest_ = (oldest_ + 1) % QueuePlan::kWindows;
    }
    return result;
  }

  int64_t bytes_sent() const override { return allreduce_bytes(step_.bytes_summed(), setup_.rank_count); }

 private:
  void send_window() {
    StepWindow& window = windows_[filling_];
    feed_->send({filling_ * window_steps_, filling_ * window_steps_ + std::ssize(window.results)});
    step_.queue(window.batch_sizes, window.step_params.bytes(), window.reports.bytes());
    window.done->place(Queue::Compute);
    filling_ = (filling_ + 1) % QueuePlan::kWindows;
  }

  const Accelerator& device_;
  const TrainSetup& setup_;
  int64_t window_steps_;
  std::unique_ptr<DeviceFeed> feed_;
  DeviceStep step_;
  std::array<StepWindow, QueuePlan::kWindows> windows_;
  int64_t oldest_ = 0;
  int64_t filling_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_queued_strategy(ExecutionContext& context, const TrainSetup& setup,
                                               DeviceCommunicator* device_comm) {
  return std::make_unique<QueuedStrategy>(context, setup, device_comm);
}

}  // namespace convoy
