#include "train/step/device_step.h"

namespace convoy {
namespace {

template <typename Value>
void upload_values(const Device& device, std::span<const Value> values, const DeviceBuffer& buffer) {
  static_assert(std::is_trivially_copyable_v<Value> && sizeof(Value) % sizeof(float) == 0);
  device.upload({reinterpret_cast<const float*>(values.data()), values.size_bytes() / sizeof(float)}, buffer.floats());
}

template <typename Value>
DeviceBuffer copy_on(const Device& device, const std::vector<Value>& values) {
  DeviceBuffer buffer = device.allocate(std::ssize(values) * int64_t{sizeof(Value)});
  upload_values(device, std::span(values), buffer);
  return buffer;
}

}  // namespace

DeviceStep::DeviceStep(Workshop& workshop, const TrainingPlan& plan, DeviceLink* link, const SampleTable& table,
                       const UpdateArrays& arrays)
    : device_(*workshop.device.accelerator()),
      kernels_(device_.step_kernels()),
      plan_(plan),
      link_(link),
      table_(table),
      arrays_(arrays),
      executor_(workshop, plan.plan, plan.split, plan.sample_counts()),
      order_bytes_(round_up(int64_t{sizeof(StepOrder)} + 4 * plan.queue.value().step_samples, alignof(StepOrder))),
      state_(device_.allocate(sizeof(StepState))),
      orders_(device_.allocate(plan.queue.value().window_steps * order_bytes_)),
      reports_(device_.allocate(plan.queue.value().window_steps * int64_t{sizeof(StepReport)})),
      partials_(device_.allocate(8 * StepKernels::kMostPartials)),
      group_sums_(device_.allocate(8 * plan.rounds.groups_per_round * plan.plan.widest_statistics())),
      class_weights_(copy_on(device_, plan.loss.class_weights)),
      marker_(device_.make_marker()) {
  std::vector<RunningValue> running;
  for (const NormLayer& norm : plan.plan.norms) {
    measured_at_.push_back(std::ssize(running));
    for (const int64_t first : {norm.running_mean, norm.running_variance}) {
      for (int64_t channel = 0; channel < norm.channels; ++channel)
        running.push_back({first + channel, static_cast<float>(norm.momentum), norm.pixels == 1});
    }
  }
  measured_values_ = std::ssize(running);
  running_values_ = copy_on(device_, running);
  gradient_ = device_.allocate(4 * (plan.plan.gradient_values + kTallyValues + measured_values_));
  arrays_.gradient = gradient_.floats();
}

void DeviceStep::set_scale(const LossScale& scale) {
  const StepState fresh{.scale = scale};
  upload_values(device_, std::span(&fresh, 1), state_);
}

void DeviceStep::queue(std::span<const int64_t> batch_sizes, const std::byte* orders, std::byte* reports) {
  static_assert(offsetof(StepState, steps_begun) == 0);
  device_.clear({state_.floats(), 1});
  device_.copy_in(Queue::Compute, orders, orders_.bytes(), std::ssize(batch_sizes) * order_bytes_);
  for (const int64_t batch_size : batch_sizes) queue_step(batch_size);
  device_.copy_out(Queue::Compute, reports_.bytes(), reports, std::ssize(batch_sizes) * int64_t{sizeof(StepReport)});
}

void DeviceStep::queue_step(int64_t batch_size) {
  Variant& variant = variants_[batch_size];
  const auto run = [&] {
    step_bytes_ = 0;
    run_step({0, batch_size});
    variant.bytes_summed = step_bytes_;
  };
  // The libraries set things up in a first call, which cannot all be done while recording.
  if (variant.has_run && !variant.recording && plan_.queue.value().records &&
      (link_ == nullptr || link_->can_be_recorded()))
    variant.recording = device_.record(run);
  if (variant.recording) {
    variant.recording->replay();
  } else {
    run();
  }
  variant.has_run = true;
  bytes_summed_ += variant.bytes_summed;
}

void DeviceStep::run_step(Range batch) {
  kernels_.begin(state(), orders_.bytes(), order_bytes_, tally(), measured_values_);
  int64_t samples = 0;
  for (int64_t round = 0; round < plan_.rounds.rounds; ++round) {
    run_round(batch, round, samples);
    samples += plan_.rounds.share_of(batch, round, plan_.rank).size();
  }
  if (link_ != nullptr) {
    const int64_t end = plan_.plan.gradient_values + kTallyValues + measured_values_;
    exchange({plan_.plan.segments.back().bucket.begin, end}, samples > 0);
    follow(Queue::Exchange, Queue::Compute);
  }
  update(batch);
}

void DeviceStep::run_round(Range batch, int64_t round, int64_t samples_before) {
  const Plan& plan = plan_.plan;
  const Range share = plan_.rounds.share_of(batch, round, plan_.rank);
  Worker& worker = executor_.only_worker();
  worker.select(0, {share, gradient_.floats(), samples_before > 0});
  float* targets = worker.address(plan.targets);
  kernels_.gather(state(), {samples_before, samples_before + share.size()}, table_, worker.address(plan.inputs),
                  targets);
  for (const Segment& segment : plan.segments) {
    if (!share.empty())
      worker.run(segment.calls, {.loss_scale = 1 / static_cast<float>(batch.size()), .live = &state()->live});
    if (segment.pooling) pool(*segment.pooling, batch, round);
    const bool is_complete = round + 1 == plan_.rounds.rounds && !segment.bucket.empty();
    // The last bucket waits for the tally.
    if (link_ != nullptr && is_complete && &segment != &plan.segments.back())
      exchange(segment.bucket, samples_before + share.size() > 0);
  }
  if (!share.empty())
    kernels_.count(share.size(), worker.address(plan.losses), targets, class_weights_.floats(), tally());
}

void DeviceStep::pool(const Pooling& pooling, Range batch, int64_t round) {
  const BatchSplit& rounds = plan_.rounds;
  const NormLayer& norm = plan_.plan.norms[pooling.norm];
  const NormGroups groups{batch, rounds.norm_group};
  const Range share = rounds.share_of(batch, round, plan_.rank);
  const bool spans_ranks = rounds.spans_ranks(batch, round);
  const GroupCut cut{.batch_size = batch.size(),
                     .batch_groups = groups.count(),
                     .groups = groups.touched_by(spans_ranks ? rounds.round_of(batch, round) : share),
                     .positions = share,
                     .channels = norm.channels,
                     .pixels = norm.pixels,
                     .is_gradient = pooling.is_gradient};
  float* statistics = executor_.only_worker().address(pooling.tensor);
  auto* sums = reinterpret_cast<double*>(group_sums_.bytes());
  kernels_.sum_groups(cut, statistics, sums);
  if (spans_ranks) {
    // On the buckets' queue, since two of NCCL's collectives at once can deadlock.
    const int64_t count = cut.groups.size() * 2 * norm.channels;
    follow(Queue::Compute, Queue::Exchange);
    link_->allreduce_sum(sums, count);
    follow(Queue::Exchange, Queue::Compute);
    step_bytes_ += 8 * count;
  }
  kernels_.spread_groups(cut, sums, statistics, measured() + measured_at_[pooling.norm]);
}

void DeviceStep::exchange(Range bucket, bool has_samples) {
  float* values = gradient_.floats() + bucket.begin;
  if (!has_samples) device_.clear({values, gradient_.floats() + std::min(bucket.end, plan_.plan.gradient_values)});
  follow(Queue::Compute, Queue::Exchange);
  link_->allreduce_sum(values, values, bucket.size());
  step_bytes_ += 4 * bucket.size();
}

void DeviceStep::update(Range batch) {
  kernels_.judge(state(), plan_.policy_for(batch.size()),
                 {gradient_.floats(), gradient_.floats() + plan_.plan.gradient_values}, tally(),
                 reinterpret_cast<double*>(partials_.bytes()), reinterpret_cast<StepReport*>(reports_.bytes()));
  for (const TrainedSlice& slice : plan_.plan.trained)
    kernels_.update(state(), arrays_.from(slice.first_weight, slice.gradient.begin), slice.gradient.size());
  if (measured_values_ > 0) {
    const auto* running = reinterpret_cast<const RunningValue*>(running_values_.bytes());
    kernels_.update_running(state(), {running, running + measured_values_}, measured(), batch.size(),
                            NormGroups{batch, plan_.rounds.norm_group}.count(), arrays_.weights);
  }
  executor_.pack_weights();
}

void DeviceStep::follow(Queue first, Queue second) {
  marker_->place(first);
  marker_->hold(second);
}

}  // namespace convoy
