#include "plan/split/work_split.h"

#include <algorithm>
#include <set>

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

// Each worker has a gradient of its own, to be stored and summed. Past these, threads cooperate inside ops instead.
constexpr int64_t kLeastSamplesPerWorker = 4;
constexpr int64_t kWorkersAlwaysAllowed = 4;
constexpr int64_t kAllGradientsBytes = int64_t{1} << 30;

int64_t samples_at_once(const Program& program, const WorkSplit& split, int64_t call) {
  const CallChain* chain = program.chain_of(call);
  return chain == nullptr ? split.micro_batch : split.piece_of(*chain);
}

}  // namespace

std::vector<int64_t> WorkSplit::sample_counts(const std::vector<int64_t>& shares) const {
  std::set<int64_t> counts;
  for (const int64_t share : shares) {
    if (share == 0) continue;
    // Sizes differ by at most one, so the first and the last are all there are.
    counts.insert(micro_batch_of({0, share}, 0, 0).size());
    counts.insert(micro_batch_of({0, share}, workers - 1, lanes_for(share) - 1).size());
  }
  counts.erase(0);
  return {counts.begin(), counts.end()};
}

int64_t WorkSplit::piece_values(const Program& program) const {
  int64_t values = 0;
  for (const CallChain& chain : program.chains) values = std::max(values, piece_of(chain) * chain.values);
  return values;
}

WorkSplit choose_workers(int threads, int64_t share, int64_t gradient_values) {
  share = std::max<int64_t>(share, 1);
  const int64_t by_samples = std::max(share / kLeastSamplesPerWorker, std::min(share, kWorkersAlwaysAllowed));
  const int64_t by_memory = std::max<int64_t>(1, kAllGradientsBytes / (4 * gradient_values + 1));
  const auto most_workers = static_cast<int>(std::min({int64_t{threads}, by_samples, by_memory}));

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
  int64_t weights = 0;
  for (const ProgramTensor& tensor : program.tensors)
    weights += tensor.space == Space::Weights ? tensor.place.size() : 0;
  const int64_t least =
      std::clamp(kArenaPerWeight * weights / program.sample_values(), kLeastUsefulMicroBatch, kEnoughForWeights);
  return std::min(std::max(kCachedArenaBytes / (4 * program.sample_values()), least), largest_micro_batch(program));
}

WorkSplit cut_micro_batches(WorkSplit workers, int64_t share, std::optional<int64_t> most) {
  const int64_t per_worker = ceil_div(std::max<int64_t>(share, 1), workers.workers);
  workers.lanes = ceil_div(per_worker, std::min(per_worker, most.value_or(per_worker)));
  workers.micro_batch = ceil_div(per_worker, workers.lanes);
  return workers;
}

int64_t worker_memory_bytes(const Program& program, const WorkSplit& split, int64_t gradients) {
  // Convolutions read packed copies of their weights. In scratch they make a weight's gradient, or pad their source.
  int64_t packed = 0;
  int64_t scratch = 0;
  for (int64_t i = 0; i < std::ssize(program.calls); ++i) {
    const Call& call = program.calls[i];
    const auto* conv = std::get_if<Conv>(&call.op);
    if (conv == nullptr || call.is_sparse_prefix()) continue;
    const int64_t weights = value_count(call.op, call.input, Role::Weight, call.other);
    if (call.pass == Pass::BackwardWeights) {
      scratch = std::max(scratch, weights);
    } else {
      packed += conv->window.area() == 9 && weights <= 9 * kLargestWholeFilter ? 4 * weights : weights;
    }
    const Role source = call.pass == Pass::BackwardData ? Role::OutputGradient : Role::Input;
    if (conv->window.area() > 1)
      scratch = std::max(scratch, value_count(call.op, call.input, source) * samples_at_once(program, split, i));
  }
  return 4 * (element_count({split.samples_at_once(), program.sample_values()}) + packed +
              gradients * program.gradient_values +
              split.workers * (split.piece_values(program) + program.discarded_values + scratch));
}

}  // namespace convoy
