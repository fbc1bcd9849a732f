#include "plan/split/work_split.h"

#include <algorithm>
#include <bit>

#include "graph/winograd_limit.h"

namespace convoy {
namespace {

// A micro-batch's activations should stay in the cache, but every micro-batch also reads all the weights.
constexpr int64_t kCachedArenaBytes = int64_t{8} << 20;
constexpr int64_t kLeastUsefulMicroBatch = 8;
constexpr int64_t kArenaPerWeight = 4;
constexpr int64_t kEnoughForWeights = 32;
constexpr int64_t kLargestMicroBatch = 256;
constexpr int64_t kLargestArenaBytes = int64_t{512} << 20;
constexpr int64_t kLargestPackedArenaBytes = 4 * kLargestArenaBytes;
constexpr int64_t kEnoughTokens = 512;

bool keeps_winograd_filter(const Op& op, int64_t weights) {
  if (const auto* conv = std::get_if<Conv3d>(&op))
    return conv->window.area() == 27 && weights <= 27 * kLargestWholeVolumeFilter;
  const Window* window = window_of(op);
  return window != nullptr && window->area() == 9 && weights <= 9 * kLargestWholeFilter;
}

}  // namespace

int64_t WorkSplit::piece_of(const Program& program, const CallGroup& group) const {
  if (group.is_tiled) return std::min(lane_samples, group.samples);
  const int64_t wished = std::min({micro_batch, group.samples * threads_per_worker, lane_samples});
  return std::max(wished, term_of(program, group));
}

int64_t WorkSplit::piece_values(const Program& program) const {
  int64_t values = 0;
  for (const CallGroup& group : program.groups) values = std::max(values, piece_of(program, group) * group.values);
  return values;
}

WorkSplit choose_workers(int threads, int64_t share) {
  const auto most_workers = static_cast<int>(std::clamp<int64_t>(share, 1, threads));
  // Of the larger counts, take the one that leaves the fewest threads idle.
  WorkSplit best{.workers = 0};
  for (int workers = most_workers; 2 * workers >= most_workers && workers > 0; --workers) {
    if (threads / workers * workers > best.workers * best.threads_per_worker) best = {workers, threads / workers};
  }
  return best;
}

int64_t largest_micro_batch(const Program& program) {
  return std::clamp<int64_t>(kLargestArenaBytes / (4 * program.sample_values()), 1, kLargestMicroBatch);
}

int64_t preferred_micro_batch(const Program& program) {
  if (const int64_t tokens = program.typical_tokens(); tokens > 0) {
    // Packed texts touch only the memory that their tokens need.
    const int64_t room = program.packing_mask ? kLargestPackedArenaBytes : kLargestArenaBytes;
    const auto enough = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(ceil_div(kEnoughTokens, tokens))));
    return std::clamp<int64_t>(std::min(enough, room / (4 * program.sample_values())), 1, kLargestMicroBatch);
  }
  int64_t weights = 0;
  for (const ProgramTensor& tensor : program.tensors)
    weights += tensor.space == Space::Weights ? tensor.place.size() : 0;
  const int64_t least =
      std::clamp(kArenaPerWeight * weights / program.sample_values(), kLeastUsefulMicroBatch, kEnoughForWeights);
  return std::min(std::max(kCachedArenaBytes / (4 * program.sample_values()), least), largest_micro_batch(program));
}

int64_t worker_memory_bytes(const Program& program, const WorkSplit& split, int64_t gradients) {
  // Convolutions read packed copies of their weights. In scratch they make a weight's gradient, or pad their source.
  int64_t packed = 0;
  int64_t scratch = 0;
  for (int64_t i = 0; i < std::ssize(program.calls); ++i) {
    const Call& call = program.calls[i];
    if (width_of(call.op) == nullptr || std::holds_alternative<Dense>(call.op) || call.is_sparse_prefix()) continue;
    const int64_t weights = value_count(call.op, call.input, Role::Weight, call.other);
    if (call.pass == Pass::BackwardWeights) {
      scratch = std::max(scratch, weights);
    } else {
      packed += keeps_winograd_filter(call.op, weights) ? 4 * weights : weights;
    }
    const Role source = call.pass == Pass::BackwardData ? Role::OutputGradient : Role::Input;
    const int64_t samples =
        std::min(split.piece_of(program, *program.group_of(i)), ceil_div(split.lane_samples, split.workers));
    // A volume is taken a few slices at a time.
    const Window* window = window_of(call.op);
    if (window != nullptr && window->area() > 1)
      scratch = std::max(scratch, value_count(call.op, call.input, source) * samples);
  }
  int64_t partial_sums = 0;
  for (const CallGroup& group : program.groups) {
    if (group.term == 0 || gradients == 0) continue;
    int64_t values = 0;
    for (const TensorId id : program.gradients_of(group.calls)) values += program.tensors[id].place.size();
    partial_sums = std::max(partial_sums, values * ceil_div(split.samples_at_once(), split.term_of(program, group)));
  }
  return 4 * (element_count({split.samples_at_once(), program.sample_values()}) + packed +
              gradients * program.gradient_values + partial_sums +
              split.workers * (split.piece_values(program) + program.discarded_values + scratch));
}

}  // namespace convoy
