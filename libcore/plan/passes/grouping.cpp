#include <algorithm>
#include <bit>
#include <span>

#include "plan/passes/passes.h"

namespace convoy {
namespace {

// Every piece reads a layer's weights again, or writes their gradient. To repay that, a piece should read and write
// this many activations for each weight.
constexpr int64_t kMovedPerWeight = 6;
constexpr int64_t kLargestPiece = 64;
// Weights of 1 MB do not stay in a core's cache from one piece to the next.
constexpr int64_t kManyWeights = int64_t{1} << 18;
// A copy of so few weights for each leaf costs less than tiles, which read other cores' activations.
constexpr int64_t kFewWeights = int64_t{1} << 16;
// A term of about a quarter of a millisecond repays its calls, and still leaves tasks for many threads.
constexpr int64_t kTermCost = 32'000'000;
// On few samples, a dense layer's forward pass holds up to this many of them in a vector.
constexpr int64_t kDenseGrain = 16;
// A sample's tensors of 16 MB outgrow a core's share of any cache.
constexpr int64_t kLeastUnchainedValues = int64_t{1} << 22;

/// The samples that a piece should have.
struct PieceWish {
  int64_t least = 1;             ///< to repay the weights
  int64_t most = kLargestPiece;  ///< to stay in the cache

  int64_t samples() const { return std::max(least, most); }
  PieceWish with(const PieceWish& other) const { return {std::max(least, other.least), std::min(most, other.most)}; }
};

int64_t weights_of(const Call& call) {
  const bool has_products = !call.is_sparse_prefix() && width_of(call.op) != nullptr;
  return has_products ? value_count(call.op, call.input, Role::Weight) : 0;
}

class Grouping {
 public:
  Grouping(Program& program, const PlanOptions& options)
      : program_(program), options_(options), chains_(options.fuses && options.allows(Optimization::Chaining)) {}

  void run() {
    if (options_.fuses) put_off_tiled_gradients();
    PieceWish wish;
    for (int64_t index = 0; index < std::ssize(program_.calls); ++index) {
      const Call& call = program_.calls[index];
      if (call.awaits) {
        std::find_if(program_.groups.rbegin(), program_.groups.rend(), [](const CallGroup& group) {
          return !group.is_tiled;
        })->norm_sync = call.awaits;
      }
      if (program_.groups.empty() || !joins(program_.groups.back(), wish, call)) {
        program_.groups.push_back({{index, index}, is_tiled(call)});
        wish = {};
      }
      wish = wish.with(wish_of(call));
      CallGroup& group = program_.groups.back();
      ++group.calls.end;
      group.samples = group.is_tiled ? kLargestTile : chains_ ? wish.samples() : kMaxElements;
    }
    int64_t finished = program_.gradient_values;
    for (size_t index = program_.groups.size(); index-- > 0;) {
      CallGroup& group = program_.groups[index];
      group.finished_gradient = finished;
      for (const TensorId id : program_.gradients_of(group.calls))
        finished = std::min(finished, program_.tensors[id].place.begin);
      if (!group.is_tiled) size_pieces(group);
    }
  }

 private:
  static constexpr int64_t kLargestTile = 256;

  PieceWish wish_of(const Call& call) const {
    const int64_t moved = std::max<int64_t>(1, program_.moved_values(call));
    return {std::clamp<int64_t>(ceil_div(kMovedPerWeight * weights_of(call), moved), 1, kLargestPiece),
            std::clamp<int64_t>(options_.cache_bytes / (4 * moved), 1, kLargestPiece)};
  }

  /// The largest term that still makes a short task.
  int64_t term_for(int64_t cost) const {
    const auto samples = static_cast<uint64_t>(std::max<int64_t>(1, kTermCost / std::max<int64_t>(1, cost)));
    return std::min(program_.leaf, static_cast<int64_t>(std::bit_floor(samples)));
  }

  bool is_tiled(const Call& call) const {
    if (!options_.fuses || call.is_of_sparse_images()) return false;
    // A chain would write a copy of the whole table for each term.
    if (std::holds_alternative<Embedding>(call.op)) return call.pass == Pass::BackwardWeights;
    // The other convolutions have no kernels for a tile of their channels.
    if (!is_any<Dense, Conv>(call.op)) return false;
    if (call.pass != Pass::BackwardWeights) return weights_of(call) >= kManyWeights && wish_of(call).least > 1;
    if (std::holds_alternative<Dense>(call.op)) return true;
    return weights_of(call) >= kFewWeights && wish_of(call).least > term_for(program_.cost_of(call));
  }

  /// Nothing waits for a weight gradient, so small tiled ones wait for others, and the chain around them goes on.
  void put_off_tiled_gradients() {
    std::vector<Call> calls;
    std::vector<Call> waiting;
    int64_t weights = 0;
    const auto release = [&] {
      calls.insert(calls.end(), waiting.begin(), waiting.end());
      waiting.clear();
      weights = 0;
    };
    for (const Call& call : program_.calls) {
      if (call.awaits || call.is_of_sparse_images() || (weights >= kManyWeights && !call.adds_to_previous)) release();
      const bool waits = call.pass == Pass::BackwardWeights && is_tiled(call);
      (waits ? waiting : calls).push_back(call);
      if (waits) weights += weights_of(call);
    }
    release();
    program_.calls = std::move(calls);
  }

  /// A chain keeps nothing of so large a sample in the cache. And where batch norms hold all the samples in the arena,
  /// a chain's own memory only comes on top of that.
  bool runs_alone(const Call& call) const {
    return !program_.norms.empty() && program_.moved_values(call) >= kLeastUnchainedValues;
  }

  bool joins(const CallGroup& group, const PieceWish& wish, const Call& call) const {
    if (call.adds_to_previous) return true;
    if (group.is_tiled != is_tiled(call) || call.awaits) return false;
    const std::span<const Call> members = std::span(program_.calls).subspan(group.calls.begin, group.calls.size());
    if (group.is_tiled) {
      return std::ranges::none_of(members, [&](const Call& member) {
        return std::ranges::count(call.reads, member.writes[0].tensor, &Operand::tensor) > 0;
      });
    }
    if (!chains_ || call.is_of_sparse_images() || members[0].is_of_sparse_images()) return false;
    if (runs_alone(call) || runs_alone(members[0])) return false;
    // A chain ends where going on would push its calls, or this one, far out of the cache.
    return wish.with(wish_of(call)).samples() <= 2 * std::min(wish.samples(), wish_of(call).samples());
  }

  void size_pieces(CallGroup& chain) const {
    int64_t cost = 0;
    int64_t dense_cost = 0;
    int64_t least = 0;
    for (const Call& call : std::span(program_.calls).subspan(chain.calls.begin, chain.calls.size())) {
      if (call.is_of_sparse_images()) {
        chain.samples = 1;
        chain.term = options_.training ? 1 : 0;
        return;
      }
      cost += program_.cost_of(call);
      dense_cost += std::holds_alternative<Dense>(call.op) && call.tokens == 0 ? program_.cost_of(call) : 0;
      if (call.pass == Pass::BackwardWeights) least = std::max(least, wish_of(call).least);
    }
    if (4 * dense_cost >= cost) chain.sample_grain = kDenseGrain;
    if (least == 0) return;
    const auto repaying = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(least)));
    chain.term = options_.fuses ? std::clamp(repaying, term_for(cost), program_.leaf) : program_.leaf;
  }

  Program& program_;
  const PlanOptions& options_;
  bool chains_;
};

}  // namespace

void group_calls(Program& program, const PlanOptions& options) { Grouping(program, options).run(); }

}  // namespace convoy
