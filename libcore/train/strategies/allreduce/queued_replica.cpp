#include <array>
#include <cstring>

#include "comm/activity.h"
#include "train/step/device_feed.h"
#include "train/step/device_step.h"
#include "train/strategies/replica.h"

namespace convoy {
namespace {

/// Steps that go to the device together.
struct StepWindow {
  DeviceBuffer orders;  ///< these two are pinned
  DeviceBuffer reports;
  std::unique_ptr<Marker> done;
  std::vector<int64_t> batch_sizes;
  std::vector<StepResult> results;  ///< as far as the host knows them
  size_t taken = 0;
};

class QueuedReplica final : public Replica {
 public:
  QueuedReplica(Workshop& workshop, const TrainingPlan& plan, DeviceLink* link)
      : Replica(workshop, plan),
        device_(*workshop.device.accelerator()),
        plan_(plan),
        window_steps_(plan.queue.value().window_steps),
        feed_(make_device_feed(device_, plan)),
        step_(workshop, plan, link, feed_->table(), arrays()) {
    for (StepWindow& window : windows_) {
      window.orders = device_.allocate_pinned(window_steps_ * step_.order_bytes());
      window.reports = device_.allocate_pinned(window_steps_ * int64_t{sizeof(StepReport)});
      window.done = device_.make_marker();
      std::memset(window.orders.bytes(), 0, window_steps_ * step_.order_bytes());
    }
  }
  ~QueuedReplica() override { device_.drain(); }
  QueuedReplica(const QueuedReplica&) = delete;
  QueuedReplica& operator=(const QueuedReplica&) = delete;

  int64_t depth() const override { return 2 * window_steps_; }
  void set_scale(const LossScale& scale) override { step_.set_scale(scale); }

  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) override {
    feed_->start_epoch(order, steps, draws);
  }

  void begin_step(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests) override {
    StepWindow& window = windows_[filling_];
    ensure(window.taken == 0, "a window is free when it is filled again");
    const int64_t index = std::ssize(window.results);
    std::byte* place = window.orders.bytes() + index * step_.order_bytes();
    StepResult& result = window.results.emplace_back();
    try {
      result.samples = feed_->add_step(step, filling_ * window_steps_ + index,
                                       reinterpret_cast<int32_t*>(place + sizeof(StepOrder)));
    } catch (...) {
      result.failure = std::current_exception();  // the other ranks are still owed this step's exchanges
    }
    const Range batch = plan_.timetable.batch_of(step);
    const StepOrder order{key, batch.begin, rule, flags_of(result.failure != nullptr, requests)};
    std::memcpy(place, &order, sizeof(order));
    window.batch_sizes.push_back(batch.size());
    if (index + 1 == window_steps_) send_window();
  }

  StepResult finish_step() override {
    if (oldest_ == filling_) send_window();
    StepWindow& window = windows_[oldest_];
    if (window.taken == 0) {
      const Exchanging waiting;  // for the watchdog, since the device may be waiting for other ranks
      window.done->wait();
    }
    StepReport report;
    std::memcpy(&report, window.reports.bytes() + window.taken * sizeof(report), sizeof(report));
    StepResult result = window.results.at(window.taken++);
    result.take(report.tally);
    result.verdict = report.verdict;
    result.scale = report.scale;
    if (window.taken == window.results.size()) {
      window.results.clear();
      window.batch_sizes.clear();
      window.taken = 0;
      oldest_ = (oldest_ + 1) % QueuePlan::kWindows;
    }
    return result;
  }

  int64_t bytes_sent() const override { return allreduce_bytes(step_.bytes_summed(), plan_.rank_count); }

 private:
  void send_window() {
    StepWindow& window = windows_[filling_];
    feed_->send({filling_ * window_steps_, filling_ * window_steps_ + std::ssize(window.results)});
    step_.queue(window.batch_sizes, window.orders.bytes(), window.reports.bytes());
    window.done->place(Queue::Compute);
    filling_ = (filling_ + 1) % QueuePlan::kWindows;
  }

  const Accelerator& device_;
  const TrainingPlan& plan_;
  int64_t window_steps_;
  std::unique_ptr<DeviceFeed> feed_;
  DeviceStep step_;
  std::array<StepWindow, QueuePlan::kWindows> windows_;
  int64_t oldest_ = 0;
  int64_t filling_ = 0;
};

}  // namespace

std::unique_ptr<Replica> make_queued_replica(Workshop& workshop, const TrainingPlan& plan, DeviceLink* link) {
  return std::make_unique<QueuedReplica>(workshop, plan, link);
}

}  // namespace convoy
