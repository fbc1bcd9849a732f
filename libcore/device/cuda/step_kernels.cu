#include "device/cuda/flat_arrays.h"
#include "device/cuda/launch.h"
#include "device/cuda/values.h"

namespace convoy::cuda {
namespace {

// nvcc allows no kernel body in a member function of a class that it cannot name, so the bodies are in free functions.

void begin_step(cudaStream_t stream, StepState* state, const std::byte* step_params, int64_t stride,
                StepScalars* scalars, int64_t measured_values) {
  launch_each(stream, 1 + measured_values, [=] CONVOY_KERNEL(Index i) {
    if (i > 0) {
      reinterpret_cast<float*>(scalars + 1)[i - 1] = 0;
      return;
    }
    const auto* params = reinterpret_cast<const StepParams*>(step_params + state->steps_begun++ * stride);
    state->params = params;
    state->live = {params->key, params->first_position, state->scale.factor()};
    *scalars = params->scalars;
  });
}

template <typename Value>
void gather_rows(cudaStream_t stream, const StepState* state, Range rows, FieldTable field, Value* tensor) {
  const Index first = narrow_count(rows.begin);
  const Index width = narrow_count(field.values);
  launch_each(stream, rows.size() * width, [=] CONVOY_KERNEL(Index i) {
    const int32_t* places = reinterpret_cast<const int32_t*>(state->params + 1) + first;
    tensor[i] = stored_as<Value>(field.rows[int64_t{places[i / width]} * width + i % width]);
  });
}

CONVOY_ANYWHERE Range members_of(const NormGroupLayout& cut, int64_t group) {
  const int64_t smaller = cut.batch_size / cut.batch_groups;
  const int64_t larger_groups = cut.batch_size % cut.batch_groups;
  if (group < larger_groups) return {group * (smaller + 1), (group + 1) * (smaller + 1)};
  return {larger_groups + group * smaller, larger_groups + (group + 1) * smaller};
}

CONVOY_ANYWHERE int64_t group_at(const NormGroupLayout& cut, int64_t position) {
  const int64_t smaller = cut.batch_size / cut.batch_groups;
  const int64_t larger_groups = cut.batch_size % cut.batch_groups;
  return position < larger_groups * (smaller + 1) ? position / (smaller + 1) : (position - larger_groups) / smaller;
}

struct GroupMeans {
  double first;
  double second;  ///< The variance or, for gradient statistics, a second mean.
};

CONVOY_ANYWHERE GroupMeans means_of(const NormGroupLayout& cut, const double* sums, int64_t group, Index channel) {
  const Range members = members_of(cut, group);
  const double share = 1 / static_cast<double>(members.end - members.begin);
  const double* row = sums + (group - cut.groups.begin) * 2 * cut.channels;
  const double first = row[channel] * share;
  const double second = row[cut.channels + channel] * share;
  if (cut.is_gradient) return {first, second};
  return {first, second < first * first ? 0 : second - first * first};
}

void sum_samples(cudaStream_t stream, const NormGroupLayout& cut, const float* statistics, double* sums) {
  const Index channels = narrow_count(cut.channels);
  launch_each(stream, cut.groups.size() * channels, [cut, channels, statistics, sums] CONVOY_KERNEL(Index i) {
    const Range members = members_of(cut, cut.groups.begin + i / channels);
    const int64_t begin = members.begin > cut.positions.begin ? members.begin : cut.positions.begin;
    const int64_t end = members.end < cut.positions.end ? members.end : cut.positions.end;
    double first = 0;
    double second = 0;
    for (int64_t position = begin; position < end; ++position) {
      const float* values = statistics + (position - cut.positions.begin) * 2 * channels + i % channels;
      first += values[0];
      // Variances are about different means, so it is the mean squares that add up.
      second += values[channels] + (cut.is_gradient ? 0 : double{values[0]} * values[0]);
    }
    double* row = sums + i / channels * 2 * channels + i % channels;
    row[0] = first;
    row[channels] = second;
  });
}

/// Adds to `measured` the means and unbiased variances of the groups that start on this rank.
CONVOY_ANYWHERE void measure_channel(const NormGroupLayout& cut, const double* sums, Index channel, float* measured) {
  GroupMeans total{0, 0};
  for (int64_t group = cut.groups.begin; group < cut.groups.end; ++group) {
    const Range members = members_of(cut, group);
    if (members.begin < cut.positions.begin || members.begin >= cut.positions.end) continue;
    const GroupMeans means = means_of(cut, sums, group, channel);
    const auto count = static_cast<double>((members.end - members.begin) * cut.pixels);
    total.first += means.first;
    total.second += means.second * count / (count > 1 ? count - 1 : 1);
  }
  measured[channel] += static_cast<float>(total.first);
  measured[cut.channels + channel] += static_cast<float>(total.second);
}

void spread_means(cudaStream_t stream, const NormGroupLayout& cut, const double* sums, float* statistics,
                  float* measured) {
  const Index channels = narrow_count(cut.channels);
  launch_each(
      stream, cut.positions.size() * channels, [cut, channels, sums, statistics, measured] CONVOY_KERNEL(Index i) {
        const GroupMeans means = means_of(cut, sums, group_at(cut, cut.positions.begin + i / channels), i % channels);
        float* values = statistics + i / channels * 2 * channels + i % channels;
        values[0] = static_cast<float>(means.first);
        values[channels] = static_cast<float>(means.second);
        if (i < channels && !cut.is_gradient) measure_channel(cut, sums, i, measured);
      });
}

void count_samples(cudaStream_t stream, Index samples, const SampleLoss* losses, StepScalars* scalars) {
  launch_rows(stream, 1, [=] CONVOY_KERNEL(Index /*row*/, const Warp& warp) {
    const double loss = warp.sum(samples, [&](Index i) { return double{losses[i].sum}; });
    const double weight = warp.sum(samples, [&](Index i) { return double{losses[i].weight}; });
    warp.once([&] {
      scalars->loss += static_cast<float>(loss);
      scalars->weight += static_cast<float>(weight);
    });
  });
}

void write_step_status(cudaStream_t stream, StepState* state, const StepPolicy& policy, const StepScalars* scalars,
                       const double* partials, Index partial_count, StepReport* reports) {
  launch_rows(
      stream, 1, [state, policy, scalars, partials, partial_count, reports] CONVOY_KERNEL(Index, const Warp& warp) {
        const double squares = warp.sum(partial_count, [&](Index i) { return partials[i]; });
        warp.once([&] {
          UpdateRule rule = state->params->rule;
          state->status =
              check_step({scalars->loss, scalars->weight, squares, scalars->failures > 0}, policy, state->scale, rule);
          state->factors = factors_of(rule);
          reports[state->steps_begun - 1] = {*scalars, state->status, state->scale};
        });
      });
}

void update_running_statistics(cudaStream_t stream, const StepState* state, const RunningValue* values, int64_t count,
                               const float* measured, bool is_one_sample, float groups, float* weights) {
  launch_each(stream, count, [=] CONVOY_KERNEL(Index i) {
    const RunningValue value = values[i];
    // One value says nothing of a variance.
    if (!moves_statistics(state->status) || (is_one_sample && value.has_one_pixel)) return;
    weights[value.weight] = (1 - value.momentum) * weights[value.weight] + value.momentum * measured[i] / groups;
  });
}

class CudaStepKernels final : public StepKernels {
 public:
  explicit CudaStepKernels(const Context& context) : context_(context) {}

  void begin(StepState* state, const std::byte* step_params, int64_t stride, StepScalars* scalars,
             int64_t measured_values) const override {
    begin_step(context_.stream, state, step_params, stride, scalars, measured_values);
  }

  void gather(const StepState* state, Range rows, FieldTable field, void* tensor, bool is_narrow) const override {
    with_value_type(is_narrow ? context_.precision : Precision::F32, [&](auto type) {
      gather_rows(context_.stream, state, rows, field, static_cast<decltype(type)*>(tensor));
    });
  }

  void sum_groups(const NormGroupLayout& cut, const float* statistics, double* sums) const override {
    sum_samples(context_.stream, cut, statistics, sums);
  }

  void spread_groups(const NormGroupLayout& cut, const double* sums, float* statistics,
                     float* measured) const override {
    spread_means(context_.stream, cut, sums, statistics, measured);
  }

  void count(int64_t samples, const SampleLoss* losses, StepScalars* scalars) const override {
    count_samples(context_.stream, narrow_count(samples), losses, scalars);
  }

  void check(StepState* state, const StepPolicy& policy, std::span<const float> gradient, const StepScalars* scalars,
             double* partials, StepReport* reports) const override {
    const int64_t count = sum_squares(context_, gradient.data(), std::ssize(gradient), partials);
    write_step_status(context_.stream, state, policy, scalars, partials, narrow_count(count), reports);
  }

  void update(const StepState* state, GroupSettings group, const UpdateArrays& arrays, int64_t count) const override {
    update_group(context_, state, group, arrays, count);
  }

  void update_running(const StepState* state, std::span<const RunningValue> values, const float* measured,
                      int64_t batch_size, int64_t groups, float* weights) const override {
    update_running_statistics(context_.stream, state, values.data(), std::ssize(values), measured, batch_size == 1,
                              static_cast<float>(groups), weights);
  }

 private:
  const Context& context_;
};

}  // namespace

std::unique_ptr<StepKernels> make_step_kernels(const Context& context) {
  return std::make_unique<CudaStepKernels>(context);
}

}  // namespace convoy::cuda
