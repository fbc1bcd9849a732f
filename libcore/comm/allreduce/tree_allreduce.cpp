#include "comm/allreduce/tree_allreduce.h"

#include <algorithm>

#include "base/parallel/sum_tree.h"
#include "base/vector_clones.h"
#include "comm/activity.h"
#include "comm/allreduce/reduce_buffer.h"

namespace convoy {
namespace {

// A rank's slice of a chunk should still be in the cache when it is added.
constexpr int64_t kSliceValues = int64_t{1} << 15;
// Each chunk waits for a round trip, so between hosts a chunk is long.
constexpr int64_t kLeastChunkBetweenHosts = int64_t{1} << 18;
constexpr int64_t kLargestChunk = int64_t{1} << 20;
// If a rank of a host has more nodes than this, they go as messages.
constexpr int64_t kNodesInTray = 3;
constexpr int64_t kTrayPageBytes = 4096;

/// With no `other`, it copies. On some AMD processors glibc's memmove is slow between arrays of different alignments.
CONVOY_VECTOR_CLONES void add_nodes(const float* one, const float* other, int64_t count, float* sum) {
  using Vector [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = float;
  int64_t at = 0;
  for (; at + 8 <= count; at += 8) {
    const Vector first = *reinterpret_cast<const Vector*>(one + at);
    *reinterpret_cast<Vector*>(sum + at) =
        other == nullptr ? first : first + *reinterpret_cast<const Vector*>(other + at);
  }
  for (; at < count; ++at) sum[at] = other == nullptr ? one[at] : one[at] + other[at];
}

int64_t largest_chunk(int ranks, bool spans_hosts) {
  return std::clamp(ranks * kSliceValues, spans_hosts ? kLeastChunkBetweenHosts : 0, kLargestChunk);
}

/// The ranks on each host, if every host has the same number and they are consecutive. Otherwise 1.
int ranks_per_host(const std::vector<int>& hosts) {
  const auto each = static_cast<int>(std::ranges::count(hosts, 0));
  for (int rank = 0; rank < std::ssize(hosts); ++rank) {
    if (hosts[rank] != rank / each * each) return 1;
  }
  return std::ssize(hosts) % each == 0 ? each : 1;
}

/// Calls `visit(place, values)` for each run's part of `part`.
template <typename Visit>
void for_runs_in(Range part, std::span<const ArrayRun> runs, const Visit& visit) {
  auto run = std::ranges::upper_bound(runs, part.begin, {}, [](const ArrayRun& one) { return one.place.end; });
  for (; !part.empty() && run != runs.end() && run->place.begin < part.end; ++run) {
    const Range own = part.within(run->place);
    visit(own, std::span(run->values + (own.begin - run->place.begin), own.size()));
  }
}

/// Adds the nodes `theirs` to `nodes`. `values` holds the values of `nodes` and then of `theirs`, and gets the
/// result's.
template <typename Value>
void merge_nodes(std::vector<Range>& nodes, const std::vector<Range>& theirs, int64_t terms, int64_t width,
                 std::vector<Value>& values) {
  std::vector<std::pair<Range, Value*>> all;
  nodes.insert(nodes.end(), theirs.begin(), theirs.end());
  for (const Range node : nodes) all.emplace_back(node, values.data() + all.size() * width);
  std::ranges::sort(all, {}, [](const auto& term) { return term.first.begin; });
  SumTree<Value*> tree(terms);
  for (const auto& [node, sums] : all)
    tree.push(node, sums, [&](Value* left, Value* right) { add_values(left, right, width); });
  std::vector<Value> joined;
  for (const Value* sums : tree.handles()) joined.insert(joined.end(), sums, sums + width);
  nodes.assign(tree.nodes().begin(), tree.nodes().end());
  values = std::move(joined);
}

}  // namespace

// Ranks beyond a power of two first pair up with a neighbour, so that every block of ranks stays consecutive.
template <typename Value>
int64_t sum_by_doubling(Communicator& channel, Range ranks, const TreeHolders& holders, int64_t width,
                        std::vector<Value>& values) {
  const int64_t rank = channel.rank();
  const int64_t blocks = first_node({0, ranks.size()}).size();
  const int64_t pairs = ranks.size() - blocks;
  const auto start_of = [&](int64_t block) { return ranks.begin + block + std::min(block, pairs); };
  const int64_t block = std::max((rank - ranks.begin) / 2, rank - ranks.begin - pairs);
  ChunkedTransfer transfer(channel);
  std::vector<Range> nodes = holders.nodes_of({rank, rank + 1});
  values.resize(nodes.size() * width);
  int64_t sent = 0;
  const auto trade = [&](int64_t peer, Range their_ranks, bool sends) {
    const std::vector<Range> theirs = their_ranks.empty() ? std::vector<Range>() : holders.nodes_of(their_ranks);
    const size_t own = values.size();
    values.resize(own + theirs.size() * width);
    transfer.receive(std::as_writable_bytes(std::span(values).subspan(own)), static_cast<int>(peer));
    if (sends) transfer.send(std::as_bytes(std::span(values).first(own)), static_cast<int>(peer));
    sent += sends ? static_cast<int64_t>(own * sizeof(Value)) : 0;
    transfer.await();
    merge_nodes(nodes, theirs, holders.terms, width, values);
  };
  if (rank != start_of(block)) {
    trade(rank - 1, {}, true);
    nodes.clear();
    values.clear();
    trade(rank - 1, ranks, false);
    return sent;
  }
  if (block < pairs) trade(rank + 1, {rank + 1, rank + 2}, false);
  for (int64_t bit = 1; bit < blocks; bit *= 2) {
    const int64_t first = (block ^ bit) / bit * bit;
    trade(start_of(block ^ bit), {start_of(first), start_of(first + bit)}, true);
  }
  if (block < pairs) trade(rank + 1, {}, true);
  return sent;
}

template int64_t sum_by_doubling(Communicator&, Range, const TreeHolders&, int64_t, std::vector<float>&);
template int64_t sum_by_doubling(Communicator&, Range, const TreeHolders&, int64_t, std::vector<double>&);

int64_t TreeAllreduce::chunk_values(int64_t values, int ranks, bool spans_hosts) {
  const int64_t chunks = std::max<int64_t>(1, ceil_div(values, largest_chunk(ranks, spans_hosts)));
  return round_up(std::max<int64_t>(1, ceil_div(values, chunks)), kSliceGrain);
}

TreeAllreduce::TreeAllreduce(Communicator& ranks, bool spans_hosts)
    : channel_(ranks.duplicate()), transfer_(*channel_), spans_hosts_(spans_hosts) {
  const std::vector<int> hosts = channel_->find_hosts();
  int stride = ranks_per_host(hosts);
  if (stride > 1) {
    tray_values_ = kNodesInTray * round_up(ceil_div(largest_chunk(ranks.size(), spans_hosts_), stride), kSliceGrain);
    const int64_t trays_bytes = 8 * tray_values_ * stride;
    const auto barrier_bytes = round_up(static_cast<int64_t>(HostBarrier::bytes_for(stride)), kTrayPageBytes);
    shared_ = open_shared_memory(*channel_, hosts, trays_bytes + barrier_bytes);
    if (shared_)
      barrier_.emplace(shared_->block->bytes().data() + trays_bytes, shared_->place, stride, shared_->waiting);
    levels_.push_back({stride, 1, shared_.has_value()});
  }
  for (int factor = 2; stride < ranks.size(); ++factor) {
    for (; ranks.size() / stride % factor == 0; stride *= factor) levels_.push_back({factor, stride, false});
  }
}

Range TreeAllreduce::slice_of(Range chunk, int rank, size_t levels) const {
  for (const Level& level : std::span(levels_).first(levels))
    chunk = chunk.part(level.place_of(rank), level.members, kSliceGrain);
  return chunk;
}

std::vector<Range> TreeAllreduce::slices_of(int64_t values, int rank) const {
  std::vector<Range> slices;
  const int64_t length = chunk_values(values, channel_->size(), spans_hosts_);
  for (int64_t first = 0; first < values; first += length) {
    const Range own = slice_of({first, std::min(first + length, values)}, rank, levels_.size());
    if (!own.empty()) slices.push_back(own);
  }
  return slices;
}

void TreeAllreduce::reduce_scatter(int64_t values, Range part, const TreeHolders& holders,
                                   std::span<float* const> nodes) {
  const ExchangeScope exchanging;
  const int rank = channel_->rank();
  const std::vector<Range> own_nodes = holders.nodes_of({rank, rank + 1});
  const int64_t length = chunk_values(values, channel_->size(), spans_hosts_);
  for (int64_t first = part.begin; first < part.end; first += length) {
    Range left{first, std::min(first + length, part.end)};
    terms_.clear();
    for (const Range node : own_nodes) terms_.push_back({node, nodes[terms_.size()] + first});
    used_scratch_ = 0;
    for (const Level& level : levels_) {
      trade_terms(level, left, holders);
      left = left.part(level.place_of(rank), level.members, kSliceGrain);
      join_terms(holders.terms, left.size());
    }
    if (float* total = nodes[0] + left.begin; terms_.at(0).values != total)
      add_nodes(terms_[0].values, nullptr, left.size(), total);
    note_exchange_moved();
  }
}

/// Leaves in `terms_` all the level's nodes, for this rank's part of `part`.
void TreeAllreduce::trade_terms(const Level& level, Range part, const TreeHolders& holders) {
  const int rank = channel_->rank();
  const int place = level.place_of(rank);
  const Range kept = part.part(place, level.members, kSliceGrain);
  std::vector<std::vector<Range>> nodes;
  size_t most_nodes = 0;
  for (int other = 0; other < level.members; ++other) {
    const int64_t first = int64_t{level.peer_of(rank, other)} / level.stride * level.stride;
    most_nodes = std::max(most_nodes, nodes.emplace_back(holders.nodes_of({first, first + level.stride})).size());
  }
  const int64_t widest = round_up(ceil_div(part.size(), level.members), kSliceGrain);
  const bool uses_trays = level.is_shared && static_cast<int64_t>(most_nodes) * widest <= tray_values_;
  const size_t own = terms_.size();
  // Each rank begins with a different peer, so that they do not all address one at once.
  for (int distance = 1; distance < level.members; ++distance) {
    const int to = (place + distance) % level.members;
    const int from = (place + level.members - distance) % level.members;
    const Range given = part.part(to, level.members, kSliceGrain);
    for (size_t i = 0; i < nodes[from].size(); ++i) {
      float* values = uses_trays ? tray(from, place) + i * widest : take_scratch(kept.size());
      terms_.push_back({nodes[from][i], values, uses_trays});
      if (!uses_trays)
        transfer_.receive(std::as_writable_bytes(std::span(values, kept.size())), level.peer_of(rank, from));
    }
    for (size_t i = 0; i < own; ++i) {
      const std::span<const float> values(terms_[i].values + (given.begin - part.begin), given.size());
      if (uses_trays) add_nodes(values.data(), nullptr, given.size(), tray(place, to) + i * widest);
      if (!uses_trays) transfer_.send(std::as_bytes(values), level.peer_of(rank, to));
      bytes_sent_ += 4 * given.size();
    }
  }
  for (size_t i = 0; i < own; ++i) terms_[i].values += kept.begin - part.begin;
  if (!uses_trays) return transfer_.await();
  barrier_.value().wait();
  ++turn_;
}

/// Adds all the halves among `terms_`, whose arrays have `count` values. What is left lies in this rank's own memory.
void TreeAllreduce::join_terms(int64_t terms, int64_t count) {
  std::ranges::sort(terms_, {}, [](const Term& term) { return term.node.begin; });
  SumTree<Term*> tree(terms);
  for (Term& term : terms_) {
    tree.push(term.node, &term, [&](Term* left, const Term* right) {
      float* sum = !left->is_borrowed ? left->values : !right->is_borrowed ? right->values : take_scratch(count);
      add_nodes(left->values, right->values, count, sum);
      *left = {{left->node.begin, right->node.end}, sum};
    });
  }
  size_t kept = 0;
  for (const Term* term : tree.handles()) {
    float* values = term->is_borrowed ? take_scratch(count) : term->values;
    if (term->is_borrowed) add_nodes(term->values, nullptr, count, values);
    terms_[kept++] = {term->node, values};
  }
  terms_.resize(kept);
}

void TreeAllreduce::all_gather(Range part, std::span<const ArrayRun> runs) {
  const ExchangeScope exchanging;
  const int64_t length = chunk_values(runs.back().place.end, channel_->size(), spans_hosts_);
  for (int64_t first = part.begin; first < part.end; first += length) {
    const Range chunk{first, std::min(first + length, part.end)};
    for (size_t level = levels_.size(); level-- > 0;)
      gather_parts(levels_[level], slice_of(chunk, channel_->rank(), level), runs);
    note_exchange_moved();
  }
}

void TreeAllreduce::gather_parts(const Level& level, Range part, std::span<const ArrayRun> runs) {
  const int rank = channel_->rank();
  const int place = level.place_of(rank);
  const Range own = part.part(place, level.members, kSliceGrain);
  bytes_sent_ += 4 * own.size() * (level.members - 1);
  if (level.is_shared) {
    for_runs_in(own, runs, [&](Range run, std::span<float> values) {
      add_nodes(values.data(), nullptr, run.size(), tray(place, (place + 1) % level.members) + (run.begin - own.begin));
    });
    barrier_.value().wait();
  }
  for (int distance = 1; distance < level.members; ++distance) {
    const int from = (place + level.members - distance) % level.members;
    const Range theirs = part.part(from, level.members, kSliceGrain);
    for_runs_in(theirs, runs, [&](Range run, std::span<float> values) {
      if (level.is_shared) {
        const float* shared = tray(from, (from + 1) % level.members);
        return add_nodes(shared + (run.begin - theirs.begin), nullptr, run.size(), values.data());
      }
      transfer_.receive(std::as_writable_bytes(values), level.peer_of(rank, from));
    });
    for_runs_in(level.is_shared ? Range() : own, runs, [&](Range /*run*/, std::span<float> values) {
      transfer_.send(std::as_bytes(values), level.peer_of(rank, (place + distance) % level.members));
    });
  }
  level.is_shared ? static_cast<void>(++turn_) : transfer_.await();
}

float* TreeAllreduce::take_scratch(int64_t count) {
  if (used_scratch_ == scratch_.size()) scratch_.emplace_back();
  std::vector<float>& array = scratch_[used_scratch_++];
  array.resize(std::max<size_t>(array.size(), count));
  return array.data();
}

// Turns alternate between two sets of trays. A rank that begins a turn has met all the others at the last turn's
// barrier, so they have finished with the set of the turn before that. Each time a set is used, its trays change
// direction: a core writes several times faster to cache lines that it was the last to fetch.
float* TreeAllreduce::tray(int from, int to) const {
  const SharedMemory& memory = shared_.value();
  if (turn_ / 2 % 2 == 1) std::swap(from, to);
  return reinterpret_cast<float*>(memory.block->bytes().data() + from * memory.part_bytes) +
         (size_t{2} * to + turn_ % 2) * tray_values_;
}

}  // namespace convoy
