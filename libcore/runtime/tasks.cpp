#include "runtime/tasks.h"

#include <algorithm>
#include <set>

#include "base/parallel/sum_tree.h"

namespace convoy {
namespace {

// A few microseconds of work, below which a task does not repay handing it out.
constexpr int64_t kLeastTaskCost = 200'000;
// Each tile prepares the call's whole input again, which narrower tiles hardly repay.
constexpr int64_t kWideTile = 64;
// Each part of a weight gradient writes a copy of it, so it should move this many activations for each weight.
constexpr int64_t kMovedPerCopiedWeight = 2;
// Leaves of many tokens are summed a few at a time, so a tile's partial sums should stay in the cache.
constexpr int64_t kLargestTokenTile = int64_t{1} << 20;
// In a step of under a millisecond, much of the time goes on handing out tasks.
constexpr int64_t kLeastBf16Step = 500'000'000;

KernelSpec spec_by_sample(const Program& program, const WorkSplit& split, const Device& device, int64_t call) {
  constexpr int64_t kUsualPiece = 16;
  const Call& own = program.calls[call];
  const CallGroup& group = *program.group_of(call);
  KernelSpec spec{own.op,
                  own.pass,
                  own.input,
                  split.leaf_sizes,
                  own.sparse_gradient,
                  own.other,
                  own.fusion,
                  program.allows_winograd};
  if (device.accelerator() != nullptr) return spec;
  if (own.pass != Pass::BackwardWeights) {
    spec.sample_counts = {split.piece_of(program, group)};
    spec.usual_samples = std::min(program.batch_size, kUsualPiece);
    return spec;
  }
  std::set<int64_t> sizes;
  const int64_t terms = terms_per_leaf(program, group);
  for (const int64_t leaf : split.leaf_sizes) sizes.insert({std::max<int64_t>(1, leaf / terms), ceil_div(leaf, terms)});
  spec.sample_counts.assign(sizes.begin(), sizes.end());
  spec.sums_leaves = group.is_tiled;
  return spec;
}

}  // namespace

KernelSpec spec_of(const Program& program, const WorkSplit& split, const Device& device, int64_t call) {
  KernelSpec spec = spec_by_sample(program, split, device, call);
  const int64_t tokens = program.calls[call].tokens;
  if (tokens == 0) return spec;
  spec.input = {element_count(spec.input) / tokens};
  if (!spec.other.empty()) spec.other.pop_back();
  for (int64_t& count : spec.sample_counts) count *= tokens;
  spec.is_by_token = true;
  return spec;
}

KernelCut cut_for_leaves(KernelCut cut, std::span<const int64_t> starts) {
  const auto all_fit = [&](int64_t leaves) {
    for (int64_t first = 0; first + 1 < std::ssize(starts); ++first) {
      if (starts[std::min(first + leaves, std::ssize(starts) - 1)] - starts[first] > cut.most_samples) return false;
    }
    return true;
  };
  cut.adds_once = cut.adds_once || all_fit(1);
  while (cut.most_leaves < kMostSmallLeaves && all_fit(2 * cut.most_leaves)) cut.most_leaves *= 2;
  return cut;
}

KernelCut cut_of(const Program& program, const WorkSplit& split, const Device& device, int64_t call) {
  if (!program.group_of(call)->is_tiled) return {};
  if (program.calls[call].is_sparse_prefix()) return {.tile_grain = 1, .most_leaves = kMaxElements, .adds_once = true};
  const KernelCut cut = device.cut_of(spec_of(program, split, device, call));
  // The uses of a tied weight are added up within each leaf.
  const bool is_tied = call + 1 < std::ssize(program.calls) && program.calls[call + 1].adds_to_previous;
  return is_tied ? KernelCut{.tile_grain = std::max(kWideTile, cut.tile_grain)} : cut;
}

int64_t tiled_channels(const Call& call) {
  if (call.pass == Pass::BackwardData) return call.input[0];
  const auto* embedding = std::get_if<Embedding>(&call.op);
  return embedding != nullptr ? embedding->categories : *width_of(call.op);
}

int64_t count_pieces(const Program& program, const WorkSplit& split, const CallGroup& chain, int64_t samples,
                     int64_t leaves) {
  const int64_t piece = split.piece_of(program, chain);
  const int64_t grain = piece >= chain.sample_grain ? chain.sample_grain : 1;
  const int64_t items = chain.term > 0 ? leaves * terms_per_leaf(program, chain) : ceil_div(samples, grain);
  const int64_t at_once = piece / (chain.term > 0 ? split.term_of(program, chain) : grain);
  return std::min(items, round_up(ceil_div(items, at_once), split.workers));
}

void cut_tiles(const Program& program, const Call& call, const KernelCut& cut, int workers, int64_t rows, Range terms,
               TaskGrid& grid) {
  if (call.adds_to_previous) {
    grid.tiles = 0;
    return;
  }
  const int64_t samples = ceil_div(rows, call.typical_rows());
  const bool is_gradient = call.pass == Pass::BackwardWeights;
  const int64_t weights = call.is_sparse_prefix() ? (program.updates_rows() ? 1 : call.input[0] * tiled_channels(call))
                                                  : value_count(call.op, call.input, Role::Weight);
  const int64_t wanted = std::clamp<int64_t>((samples * program.cost_of(call) + weights) / kLeastTaskCost, 1, workers);
  const int64_t most_parts = is_gradient ? terms.size() : ceil_div(rows, cut.sample_grain);
  const int64_t cheap_parts =
      is_gradient ? samples * program.moved_values(call) / (kMovedPerCopiedWeight * weights) : rows / cut.least_samples;
  const auto widen = [&](int64_t least_width) {
    const int64_t most = cut.tile_grain == 0 ? 1 : tiled_channels(call) / std::max(least_width, cut.tile_grain);
    grid.tiles = std::clamp<int64_t>(most, 1, ceil_div(wanted, grid.parts));
  };
  grid.parts = std::clamp<int64_t>(cheap_parts, 1, std::min(wanted, most_parts));
  widen(call.is_sparse_prefix() ? 1 : kWideTile);
  grid.parts = std::min(ceil_div(wanted, grid.tiles), most_parts);
  widen(1);
  if (is_gradient && call.tokens > 0 && cut.tile_grain > 0) {
    const int64_t small_tiles = round_up(ceil_div(weights, kLargestTokenTile), grid.tiles);
    grid.tiles = std::max(grid.tiles, std::min(small_tiles, tiled_channels(call) / kWideTile));
  }

  grid.nodes.clear();
  if (!is_gradient || grid.parts == 1) return;
  for (Range rest = terms; !rest.empty(); rest.begin = grid.nodes.back().end)
    grid.nodes.push_back(first_node(rest, terms.size() / grid.parts));
  grid.parts = std::ssize(grid.nodes);
}

bool is_much_faster_in_bf16(const Program& program, const WorkSplit& split, const Device& device) {
  // The update reads and writes each weight and its state, in float32 either way.
  constexpr int64_t kUpdateCost = 200;
  int64_t cost = kUpdateCost * program.gradient_values / std::max<int64_t>(1, program.batch_size);
  int64_t saved = 0;
  for (int64_t index = 0; index < std::ssize(program.calls); ++index) {
    const Call& call = program.calls[index];
    cost += program.cost_of(call);
    const bool gains = !call.is_sparse_prefix() && device.gains_by_bf16(spec_of(program, split, device, index));
    saved += gains ? program.cost_of(call) / 2 : 0;
  }
  return cost * program.batch_size >= kLeastBf16Step && 3 * saved >= cost;
}

double busy_threads(const Program& program, const WorkSplit& split, const Device& device, int64_t samples,
                    Range terms) {
  if (samples == 0) return 0;
  double work = 0;
  double time = 0;
  for (const CallGroup& group : program.groups) {
    double cost = 0;
    double longest = 0;
    int64_t tasks = group.is_tiled ? 0 : count_pieces(program, split, group, samples, terms.size());
    for (int64_t index = group.calls.begin; index < group.calls.end; ++index) {
      const auto own = static_cast<double>(program.cost_of(program.calls[index]));
      cost += own;
      if (!group.is_tiled) continue;
      TaskGrid grid;
      cut_tiles(program, program.calls[index], cut_of(program, split, device, index), split.workers,
                samples * program.calls[index].typical_rows(), terms, grid);
      longest = std::max(longest, own / static_cast<double>(std::max<int64_t>(1, grid.tasks())));
      tasks += grid.tasks();
    }
    work += cost;
    const double even = cost / static_cast<double>(tasks) * static_cast<double>(ceil_div(tasks, split.workers));
    time += group.is_tiled ? std::max(longest, cost / split.workers) : even;
  }
  return split.threads_per_worker * work / time;
}

}  // namespace convoy
