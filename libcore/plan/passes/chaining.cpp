#include <algorithm>

#include "plan/passes/passes.h"

namespace convoy {
namespace {

// Every piece reads a layer's weights again, and adds to their gradient. To repay that, a piece should read and write
// this many activations for each weight.
constexpr int64_t kMovedPerWeight = 6;
constexpr int64_t kLargestPiece = 64;

/// The samples that a piece should have.
struct PieceWish {
  int64_t least = 1;             ///< to repay the weights
  int64_t most = kLargestPiece;  ///< to stay in the cache

  int64_t samples() const { return std::max(least, most); }
  PieceWish with(const PieceWish& other) const { return {std::max(least, other.least), std::min(most, other.most)}; }
};

PieceWish wish_of(const Program& program, const Call& call, int64_t cache_bytes) {
  int64_t moved = 0;
  for (const auto* operands : {&call.reads, &call.writes}) {
    for (const Operand& operand : *operands)
      moved += program.tensors[operand.tensor].space == Space::Arena ? program.tensors[operand.tensor].place.size() : 0;
  }
  const bool has_products = multiply_adds(call.op, call.input) > 0;
  const int64_t weights = has_products ? value_count(call.op, call.input, Role::Weight) : 0;
  return {std::clamp<int64_t>(ceil_div(kMovedPerWeight * weights, moved), 1, kLargestPiece),
          std::clamp<int64_t>(cache_bytes / (4 * moved), 1, kLargestPiece)};
}

}  // namespace

void find_chains(Program& program, int64_t cache_bytes) {
  const auto add = [&](Range calls, const PieceWish& wish) {
    if (wish.samples() < kLargestPiece) program.chains.push_back({calls, wish.samples()});
  };
  for (const Segment& segment : program.segments) {
    // A sparse prefix takes its micro-batch whole.
    Range calls = segment.calls;
    if (program.calls[calls.begin].is_sparse_prefix()) ++calls.begin;
    if (program.calls[calls.end - 1].is_sparse_prefix()) --calls.end;
    if (calls.empty()) continue;
    int64_t first = calls.begin;
    PieceWish wish = wish_of(program, program.calls[first], cache_bytes);
    for (int64_t i = first + 1; i < calls.end; ++i) {
      const PieceWish own = wish_of(program, program.calls[i], cache_bytes);
      // A chain ends where going on would push its calls, or this one, far out of the cache.
      if (wish.with(own).samples() > 2 * std::min(wish.samples(), own.samples())) {
        add({first, i}, wish);
        first = i;
        wish = {};
      }
      wish = wish.with(own);
    }
    add({first, calls.end}, wish);
  }
}

}  // namespace convoy
