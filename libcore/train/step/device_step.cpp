#include "train/step/device_step.h"

#include <numeric>
#include <utility>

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

DeviceStep::DeviceStep(ExecutionContext& context, const TrainSetup& setup, DeviceCommunicator* device_comm,
                       SampleTable table, const UpdateArrays& arrays)
    : device_(*context.device.accelerator()),
      kernels_(device_.step_kernels()),
      setup_(setup),
      device_comm_(device_comm),
      table_(std::move(table)),
      arrays_(arrays),
      measured_values_(std::transform_reduce(setup.program.norms.begin(), setup.program.norms.end(), int64_t{0},
                                             std::plus(), [](const NormLayer& norm) { return 2 * norm.channels; })),
      gradient_(context, setup.program.gradient_values + kStepScalarCount + measured_values_, 1, false),
      executor_(context, setup.program, setup.split, &gradient_),
      params_bytes_(round_up(int64_t{sizeof(StepParams)} + 4 * setup.queue.value().step_samples, alignof(StepParams))),
      state_(device_.allocate(sizeof(StepState))),
      step_params_(device_.allocate(setup.queue.value().window_steps * params_bytes_)),
      reports_(device_.allocate(setup.queue.value().window_steps * int64_t{sizeof(StepReport)})),
      partials_(device_.allocate(8 * StepKernels::kMostPartials)),
      group_sums_(device_.allocate(8 * setup.batch_split.units_at_once * setup.program.widest_statistics())),
      marker_(device_.make_event()) {
  std::vector<RunningValue> running;
  for (const NormLayer& norm : setup.program.norms) {
    measured_at_.push_back(std::ssize(running));
    for (const int64_t first : {norm.running_mean, norm.running_variance}) {
      for (int64_t channel = 0; channel < norm.channels; ++channel)
        running.push_back({first + channel, static_cast<float>(norm.momentum), norm.pixels == 1});
    }
  }
  running_values_ = copy_on(device_, running);
  arrays_.gradient = gradient();
}

void DeviceStep::set_scale(const LossScale& scale) {
  const StepState fresh{.scale = scale};
  upload_values(device_, std::span(&fresh, 1), state_);
}

void DeviceStep::queue(std::span<const int64_t> batch_sizes, const std::byte* step_params, std::byte* reports) {
  static_assert(offsetof(StepState, steps_begun) == 0);
  device_.clear({state_.floats(), 1});
  device_.copy_in(Queue::Compute, step_params, step_params_.bytes(), std::ssize(batch_sizes) * params_bytes_);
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
  // A step first runs unrecorded, since the libraries do set-up in their first call that cannot be recorded.
  if (variant.has_run && !variant.recording && setup_.queue.value().records &&
      (device_comm_ == nullptr || device_comm_->can_be_recorded()))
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
  kernels_.begin(state(), step_params_.bytes(), params_bytes_, scalars(), measured_values_);
  gradient_.start_step(kEndlessTerms);
  const Program& program = executor_.program();
  const StepContext step_context{.loss_scale = 1 / static_cast<float>(batch.size()), .live = &state()->live};
  Range share;
  int64_t samples = 0;
  for (const auto& [action, accum_step, group, range] : setup_.step_plan.instructions) {
    switch (action) {
      case Action::Load:
        share = setup_.batch_split.share_of(batch, accum_step, setup_.rank);
        load(share, std::exchange(samples, samples + share.size()));
        break;
      case Action::Pack: executor_.pack_weights(range); break;
      case Action::Run: executor_.run(group, step_context); break;
      case Action::SyncNorm: sync_norm(program.groups[group].norm_sync.value(), batch, accum_step); break;
      case Action::Count:
        if (share.empty()) break;
        kernels_.count(share.size(), reinterpret_cast<const SampleLoss*>(executor_.address(program.losses)), scalars());
        break;
      case Action::Reduce: exchange(range, samples > 0); break;
      case Action::Check:
        if (device_comm_ != nullptr) follow(Queue::Exchange, Queue::Compute);
        kernels_.check(state(), setup_.policy_for(batch.size()), {gradient(), gradient() + program.gradient_values},
                       scalars(), reinterpret_cast<double*>(partials_.bytes()),
                       reinterpret_cast<StepReport*>(reports_.bytes()));
        break;
      case Action::Update: update(batch); break;
      case Action::Gather: break;  // each GPU updates all the weights
    }
  }
}

void DeviceStep::load(Range share, int64_t samples_before) {
  const Range rows{samples_before, samples_before + share.size()};
  gradient_.start_accum_step(rows);
  executor_.start_accum_step(share, std::array<int64_t, 2>{0, share.size()}, nullptr);
  const Program& program = setup_.program;
  for (size_t field = 0; field < table_.size(); ++field) {
    const TensorId tensor = field < program.inputs.size() ? program.inputs[field] : program.targets;
    kernels_.gather(state(), rows, table_[field], executor_.address(tensor), program.tensors[tensor].is_narrow);
  }
}

void DeviceStep::sync_norm(const BatchNormSync& norm_sync, Range batch, int64_t accum_step) {
  const BatchSplit& accum_steps = setup_.batch_split;
  const NormLayer& norm = setup_.program.norms[norm_sync.norm];
  const NormGroups groups{batch, accum_steps.norm_group};
  const Range share = accum_steps.share_of(batch, accum_step, setup_.rank);
  const bool spans_ranks = accum_steps.spans_ranks(batch, accum_step);
  const NormGroupLayout cut{
      .batch_size = batch.size(),
      .batch_groups = groups.count(),
      .groups = groups.touched_by(spans_ranks ? accum_steps.leaves(batch).positions(accum_steps.leaves_in(
                                                    batch, accum_step, Range{0, accum_steps.ranks}))
                                              : share),
      .positions = share,
      .channels = norm.channels,
      .pixels = norm.pixels,
      .is_gradient = norm_sync.is_gradient};
  float* statistics = executor_.address(norm_sync.tensor);
  auto* sums = reinterpret_cast<double*>(group_sums_.bytes());
  kernels_.sum_groups(cut, statistics, sums);
  if (spans_ranks) {
    // On the buckets' queue, since two of NCCL's collectives at once can deadlock.
    const int64_t count = cut.groups.size() * 2 * norm.channels;
    follow(Queue::Compute, Queue::Exchange);
    device_comm_->allreduce_sum(sums, count);
    follow(Queue::Exchange, Queue::Compute);
    step_bytes_ += 8 * count;
  }
  kernels_.spread_groups(cut, sums, statistics, measured() + measured_at_[norm_sync.norm]);
}

void DeviceStep::exchange(Range bucket, bool has_samples) {
  if (device_comm_ == nullptr) return;
  float* values = gradient() + bucket.begin;
  if (!has_samples) device_.clear({values, gradient() + bucket.end});
  // The StepScalars and batch norm's statistics travel behind the last bucket.
  if (bucket.end == setup_.program.gradient_values) bucket.end += kStepScalarCount + measured_values_;
  follow(Queue::Compute, Queue::Exchange);
  device_comm_->allreduce_sum(values, values, bucket.size());
  step_bytes_ += 4 * bucket.size();
}

void DeviceStep::update(Range batch) {
  for (const TrainedSlice& slice : setup_.program.trained) {
    for (const auto& [place, settings] : setup_.groups.within(slice.gradient)) {
      const int64_t first_weight = slice.first_weight + place.begin - slice.gradient.begin;
      kernels_.update(state(), settings, arrays_.from(first_weight, place.begin), place.size());
    }
  }
  if (measured_values_ > 0) {
    const auto* running = reinterpret_cast<const RunningValue*>(running_values_.bytes());
    kernels_.update_running(state(), {running, running + measured_values_}, measured(), batch.size(),
                            NormGroups{batch, setup_.batch_split.norm_group}.count(), arrays_.weights);
  }
}

void DeviceStep::follow(Queue first, Queue second) {
  marker_->place(first);
  marker_->hold(second);
}

}  // namespace convoy
