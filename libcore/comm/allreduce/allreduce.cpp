#include "comm/allreduce/allreduce.h"

#include <algorithm>

#include "comm/activity.h"
#include "comm/chunked_transfer.h"

namespace convoy {
namespace {

constexpr int64_t kWidePieceBytes = 1 << 20;
constexpr double kHandicapOfSpinning = 1.25;

void sum_p2p_by(AllreduceAlgorithm method, P2PAllreduce& p2p, ReduceBuffer& array) {
  if (method == AllreduceAlgorithm::Halving) return p2p.sum_by_halving(array);
  p2p.sum_in_ring(array, method == AllreduceAlgorithm::WideRing ? kWidePieceBytes : kEagerPieceBytes);
}

}  // namespace

Allreduce::Allreduce(Communicator& ranks, const AllreduceSettings& settings)
    : channel_(ranks.duplicate()), settings_(settings) {
  channel_->broadcast(writable_bytes_of_value(settings_));
  const std::vector<int> hosts = channel_->find_hosts();
  spans_hosts_ = std::ranges::max(hosts) > 0;
  if (!settings_.method) shared_ = open_shared_sums(*channel_, hosts);
  std::vector<int> members;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (!shared_ || !spans_hosts_ || hosts[rank] == rank) members.push_back(rank);
  }
  // With its members grouped by host, a ring leaves each host only once.
  std::ranges::stable_sort(members, {}, [&](int rank) { return hosts[rank]; });
  members_ = static_cast<int>(members.size());
  if (std::ranges::count(members, ranks.rank()) > 0) p2p_.emplace(*channel_, std::move(members));
  if (settings_.may_time && spans_hosts_)
    tuner_.emplace(*channel_, members_, settings_.shares_core ? kHandicapOfSpinning : 1);
}

std::string Allreduce::link() const {
  if (!shared_) return kMessages;
  return spans_hosts_ ? kMemoryAndMessages : kMemory;
}

std::optional<AllreduceAlgorithm> Allreduce::prepare(int64_t bytes) {
  return needs_messages() ? std::optional(choose(bytes).best) : std::nullopt;
}

SumChoice Allreduce::choose(int64_t bytes) {
  if (settings_.method) return {*settings_.method, *settings_.method};
  if (!spans_hosts_) return {AllreduceAlgorithm::Mpi, choose_sum_by_rule(bytes, members_).own};
  if (!tuner_) return choose_sum_by_rule(bytes, members_);
  return tuner_->choose(
      bytes, [&](AllreduceAlgorithm method, std::span<float> zeros) { sum_by<float>(method, zeros, zeros); });
}

void Allreduce::sum(std::span<const float> values, std::span<float> sums) {
  const ExchangeScope exchanging;
  sum_by(choose(4 * std::ssize(values)).best, values, sums);
}

void Allreduce::sum(std::span<double> values) {
  const ExchangeScope exchanging;
  sum_by<double>(choose(8 * std::ssize(values)).best, values, values);
}

void Allreduce::sum_rounded(std::span<float> values, DType wire, std::span<float> residual) {
  const ExchangeScope exchanging;
  const AllreduceAlgorithm method = choose(2 * std::ssize(values)).own;
  RoundedReduceBuffer array(values, wire, residual);
  if (spans_hosts_) return sum_by_hosts<float>(method, values, values, array);
  sum_p2p_by(method, p2p_.value(), array);
}

template <typename Value>
void Allreduce::sum_by(AllreduceAlgorithm method, std::span<const Value> values, std::span<Value> sums) {
  if (shared_ && !spans_hosts_) return shared_->allreduce.sum(values, sums);
  if (method != AllreduceAlgorithm::Mpi) {
    ExactReduceBuffer array(sums);
    return sum_by_hosts(method, values, sums, array);
  }
  if constexpr (std::is_same_v<Value, float>) {
    channel_->allreduce_sum(values, sums);
  } else {
    channel_->allreduce_sum(sums);
  }
}

template <typename Value>
void Allreduce::sum_by_hosts(AllreduceAlgorithm method, std::span<const Value> values, std::span<Value> sums,
                             ReduceBuffer& array) {
  if (shared_) {
    shared_->allreduce.sum(values, sums);
  } else if (values.data() != sums.data()) {
    std::ranges::copy(values, sums.begin());
  }
  if (p2p_) sum_p2p_by(method, *p2p_, array);
  if (shared_) shared_->allreduce.broadcast(sums);
}

}  // namespace convoy
