#include "comm/threads/thread_communicator.h"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <tuple>

#include "base/error.h"

namespace convoy {
namespace {

/// The messages that have been sent and not yet received.
class MessageRouter {
 public:
  struct Route {
    std::string channel;
    int from;
    int to;
    bool operator<(const Route& other) const {
      return std::tie(channel, from, to) < std::tie(other.channel, other.from, other.to);
    }
  };

  explicit MessageRouter(int ranks) : delivered_(ranks) {}

  void post(const Route& route, ByteView bytes) {
    const std::scoped_lock lock(mutex_);
    Mailbox& box = boxes_[route];
    box.messages.emplace_back(bytes.begin(), bytes.end());
    deliver(box, route.to);
  }

  /// Starts a receive, and returns its number for has_come().
  uint64_t expect(const Route& route, std::span<std::byte> bytes) {
    const std::scoped_lock lock(mutex_);
    Mailbox& box = boxes_[route];
    box.receives.emplace_back(++receives_, bytes);
    deliver(box, route.to);
    return receives_;
  }

  /// Returns true only once for each receive. It waits briefly, since ranks that are threads often outnumber the cores.
  bool has_come(uint64_t receive, int receiver) {
    std::unique_lock lock(mutex_);
    return delivered_[receiver].wait_for(lock, std::chrono::microseconds(200),
                                         [&] { return filled_.erase(receive) > 0; });
  }

  void collect(const Route& route, std::span<std::byte> bytes) {
    const uint64_t receive = expect(route, bytes);
    std::unique_lock lock(mutex_);
    delivered_[route.to].wait(lock, [&] { return filled_.erase(receive) > 0; });
  }

  bool holds_message(const Route& route) {
    const std::scoped_lock lock(mutex_);
    return !boxes_[route].messages.empty();
  }

 private:
  struct Mailbox {
    std::deque<Bytes> messages;
    std::deque<std::pair<uint64_t, std::span<std::byte>>> receives;
  };

  void deliver(Mailbox& box, int receiver) {
    if (box.messages.empty() || box.receives.empty()) return;
    const auto [receive, bytes] = box.receives.front();
    ensure(box.messages.front().size() == bytes.size(), "the sender and the receiver agree on a message's length");
    std::ranges::copy(box.messages.front(), bytes.begin());
    box.messages.pop_front();
    box.receives.pop_front();
    filled_.insert(receive);
    delivered_[receiver].notify_all();
  }

  std::mutex mutex_;
  std::vector<std::condition_variable> delivered_;  // by rank, so that a message wakes only its receiver
  std::map<Route, Mailbox> boxes_;
  std::set<uint64_t> filled_;
  uint64_t receives_ = 0;
};

class ThreadCommunicator final : public Communicator {
 public:
  ThreadCommunicator(std::shared_ptr<MessageRouter> office, std::string channel, int rank, int size, int hosts)
      : office_(std::move(office)), channel_(std::move(channel)), rank_(rank), size_(size), hosts_(hosts) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  bool serves_threads() const override { return true; }

  std::vector<int> find_hosts() override {
    std::vector<int> hosts(size_);
    for (int rank = 0; rank < size_; ++rank) hosts[rank] = rank % hosts_;
    return hosts;
  }

  void allreduce_sum(std::span<const float> values, std::span<float> sums) override {
    if (values.data() != sums.data()) std::ranges::copy(values, sums.begin());
    sum_in_place(sums);
  }

  void allreduce_sum(std::span<double> values) override { sum_in_place(values); }

  void reduce_sum(std::span<int64_t> counts) override { sum_on_root(counts); }

  void all_gather(ByteView own, std::span<std::byte> all) override {
    all_gather_varying(own, std::vector<size_t>(size_, own.size()), all);
  }

  void all_gather_varying(ByteView own, std::span<const size_t> sizes, std::span<std::byte> all) override {
    office_->post({collective_channel(), rank_, 0}, own);
    size_t offset = 0;
    for (int from = 0; from < size_ && is_root(); offset += sizes[from++])
      office_->collect({collective_channel(), from, 0}, all.subspan(offset, sizes[from]));
    broadcast(all);
  }

  void broadcast(std::span<std::byte> bytes) override {
    if (!is_root()) return office_->collect({collective_channel(), 0, rank_}, bytes);
    for (int to = 1; to < size_; ++to) office_->post({collective_channel(), 0, to}, bytes);
  }

  void barrier() override { allreduce_sum({}, {}); }
  void send(ByteView bytes, int to) override { office_->post({channel_, rank_, to}, bytes); }
  void receive(std::span<std::byte> bytes, int from) override { office_->collect({channel_, from, rank_}, bytes); }

  Transfer start_send(ByteView bytes, int to) override {
    send(bytes, to);
    return {};
  }

  Transfer start_receive(std::span<std::byte> bytes, int from) override {
    return {office_->expect({channel_, from, rank_}, bytes)};
  }

  bool has_finished(Transfer& transfer) override {
    if (transfer.handle && office_->has_come(*transfer.handle, rank_)) transfer = {};
    return !transfer.handle;
  }

  std::optional<int> waiting_sender() override {
    for (int from = 0; from < size_; ++from) {
      if (office_->holds_message({channel_, from, rank_})) return from;
    }
    std::this_thread::yield();
    return std::nullopt;
  }

  std::unique_ptr<Communicator> duplicate() override {
    return std::make_unique<ThreadCommunicator>(office_, channel_ + '/' + std::to_string(duplicates_++), rank_, size_,
                                                hosts_);
  }

  [[noreturn]] void abort(int status) override { std::_Exit(status); }

 private:
  template <typename Value>
  void sum_on_root(std::span<Value> sums) {
    if (!is_root()) office_->post({collective_channel(), rank_, 0}, std::as_bytes(sums));
    for (int from = 1; from < size_ && is_root(); ++from) {
      std::vector<Value> theirs(sums.size());
      office_->collect({collective_channel(), from, 0}, std::as_writable_bytes(std::span(theirs)));
      std::ranges::transform(sums, theirs, sums.begin(), std::plus());
    }
  }

  template <typename Value>
  void sum_in_place(std::span<Value> sums) {
    sum_on_root(sums);
    broadcast(std::as_writable_bytes(sums));
  }

  std::string collective_channel() const { return channel_ + '*'; }

  std::shared_ptr<MessageRouter> office_;
  std::string channel_;
  int rank_;
  int size_;
  int hosts_;
  int duplicates_ = 0;
};

}  // namespace

std::vector<std::unique_ptr<Communicator>> make_thread_communicators(int size, int hosts) {
  const auto office = std::make_shared<MessageRouter>(size);
  std::vector<std::unique_ptr<Communicator>> ranks(size);
  for (int rank = 0; rank < size; ++rank)
    ranks[rank] = std::make_unique<ThreadCommunicator>(office, "", rank, size, hosts);
  return ranks;
}

std::unique_ptr<Communicator> make_solo_communicator() { return std::move(make_thread_communicators(1)[0]); }

}  // namespace convoy
