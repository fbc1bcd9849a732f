#include "train/step/weight_update.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "graph/parameters.h"

namespace convoy {
namespace {

constexpr int64_t kLeastUpdatedValues = 4096;

}  // namespace

WeightUpdate::WeightUpdate(ExecutionContext& context, const Program& program, const ParameterGroups& groups,
                           std::span<const Range> slices)
    : context_(context), squares_(context.threads()) {
  for (const auto& [gradient, first_weight] : program.trained)
    weight_runs_.push_back({gradient, context.weights.floats() + first_weight});
  int64_t values = 0;
  for (const Range slice : slices) values += slice.size();
  const int64_t tasks = std::clamp<int64_t>(values / kLeastUpdatedValues, 1, context.threads());
  parts_.resize(tasks);
  // A large tensor is cut as its tiles are, so that a thread updates the gradient that is in its cache.
  std::vector<int64_t> cuts{0, program.gradient_values};
  for (const TrainedSlice& trained : program.trained) cuts.push_back(trained.gradient.begin);
  for (const TensorId id : program.gradients_of({0, std::ssize(program.calls)})) {
    if (tasks > 1) cuts.push_back(program.tensors[id].place.begin);
  }
  std::ranges::sort(cuts);
  int64_t first_state = 0;
  int64_t next_task = 0;
  for (const Range slice : slices) {
    for (Range run{0, slice.begin}; run.end < slice.end;) {
      const ParameterGroup& group = groups.at(run.end);
      run = {run.end, std::min({slice.end, group.place.end, *std::ranges::upper_bound(cuts, run.end)})};
      const TrainedSlice& trained = *std::ranges::upper_bound(program.trained, run.begin, {},
                                                              [](const TrainedSlice& one) { return one.gradient.end; });
      const int64_t count = std::clamp<int64_t>(run.size() / kLeastUpdatedValues, 1, tasks);
      for (int64_t index = 0; index < count; ++index) {
        const Range part = run.part(index, count, kParameterAlignment);
        parts_[count == tasks ? index : next_task++ % tasks].push_back(
            {part, trained.first_weight + part.begin - trained.gradient.begin, first_state + part.begin - slice.begin,
             group.settings});
      }
    }
    first_state += slice.size();
  }
}

int64_t WeightUpdate::block_values() const {
  return context_.device.accelerator() == nullptr ? TreeAllreduce::kSliceGrain : kMaxElements;
}

ExactSum WeightUpdate::sum_squares(const float* gradient, std::span<const Range> slices) {
  const int64_t block = block_values();
  const int64_t tasks = std::ssize(parts_);
  context_.share_among_threads(tasks, [&](int thread, int64_t task) {
    for (int64_t index = 0; index < std::ssize(slices); ++index) {
      const Range own = slices[index].part((task + index) % tasks, tasks, block);
      for (int64_t first = own.begin; first < own.end; first += block)
        squares_[thread].sum.add(context_.device.sum_of_squares(gradient, {first, std::min(first + block, own.end)}));
    }
  });
  ExactSum total;
  for (Squares& own : squares_) total.add(std::exchange(own.sum, {}));
  return total;
}

bool WeightUpdate::apply(const UpdateRule& rule, const UpdateArrays& arrays, bool checks) {
  std::atomic<bool> is_finite = true;
  context_.share_among_threads(std::ssize(parts_), [&](int /*thread*/, int64_t task) {
    for (const auto& [gradient, first_weight, first_state, settings] : parts_[task]) {
      UpdateArrays own = arrays.from(first_weight, first_state);
      own.gradient = arrays.gradient + gradient.begin;
      if (!checks) {
        context_.device.update(rule.for_group(settings), own, {0, gradient.size()});
      } else if (!context_.device.checked_update(rule.for_group(settings), own, {0, gradient.size()})) {
        is_finite = false;
      }
    }
  });
  return is_finite;
}

}  // namespace convoy
