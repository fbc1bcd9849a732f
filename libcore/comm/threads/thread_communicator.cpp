#include "comm/threads/thread_communicator.h"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "base/error.h"

namespace convoy {
namespace {

/// The messages that have been sent and not yet received.
class PostOffice {
 public:
  struct Route {
    std::string channel;
    int from;
    int to;
    bool operator<(const Route& other) const {
      return std::tie(channel, from, to) < std::tie(other.channel, other.from, other.to);
    }
  };

  void post(const Route& route, ByteView bytes) {
    const std::scoped_lock lock(mutex_);
    queues_[route].emplace_back(bytes.begin(), bytes.end());
    posted_.notify_all();
  }

  void collect(const Route& route, std::span<std::byte> bytes) {
    std::unique_lock lock(mutex_);
    std::deque<Bytes>& queue = queues_[route];
    posted_.wait(lock, [&] { return !queue.empty(); });
    ensure(queue.front().size() == bytes.size(), "the sender and the receiver agree on a message's length");
    std::ranges::copy(queue.front(), bytes.begin());
    queue.pop_front();
  }

 private:
  std::mutex mutex_;
  std::condition_variable posted_;
  std::map<Route, std::deque<Bytes>> queues_;
};

class ThreadCommunicator final : public Communicator {
 public:
  ThreadCommunicator(std::shared_ptr<PostOffice> office, std::string channel, int rank, int size)
      : office_(std::move(office)), channel_(std::move(channel)), rank_(rank), size_(size) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void allreduce_sum(std::span<const float> values, std::span<float> sums) override {
    if (values.data() != sums.data()) std::ranges::copy(values, sums.begin());
    sum_in_place(sums);
  }

  void allreduce_sum(std::span<double> values) override { sum_in_place(values); }

  void broadcast(std::span<std::byte> bytes) override {
    if (!is_root()) return office_->collect({collective_channel(), 0, rank_}, bytes);
    for (int to = 1; to < size_; ++to) office_->post({collective_channel(), 0, to}, bytes);
  }

  void barrier() override { allreduce_sum({}, {}); }
  void send(ByteView bytes, int to) override { office_->post({channel_, rank_, to}, bytes); }
  void receive(std::span<std::byte> bytes, int from) override { office_->collect({channel_, from, rank_}, bytes); }

  void send_and_receive(ByteView sent, int to, std::span<std::byte> received, int from) override {
    if (!sent.empty()) send(sent, to);
    if (!received.empty()) receive(received, from);
  }

  std::unique_ptr<Communicator> duplicate() override {
    return std::make_unique<ThreadCommunicator>(office_, channel_ + '/' + std::to_string(duplicates_++), rank_, size_);
  }

  [[noreturn]] void abort(int status) override { std::_Exit(status); }

 private:
  template <typename Value>
  void sum_in_place(std::span<Value> sums) {
    if (!is_root()) office_->post({collective_channel(), rank_, 0}, std::as_bytes(sums));
    for (int from = 1; from < size_ && is_root(); ++from) {
      std::vector<Value> theirs(sums.size());
      office_->collect({collective_channel(), from, 0}, std::as_writable_bytes(std::span(theirs)));
      std::ranges::transform(sums, theirs, sums.begin(), std::plus());
    }
    broadcast(std::as_writable_bytes(sums));
  }

  std::string collective_channel() const { return channel_ + '*'; }

  std::shared_ptr<PostOffice> office_;
  std::string channel_;
  int rank_;
  int size_;
  int duplicates_ = 0;
};

}  // namespace

std::vector<std::unique_ptr<Communicator>> make_thread_communicators(int size) {
  const auto office = std::make_shared<PostOffice>();
  std::vector<std::unique_ptr<Communicator>> ranks(size);
  for (int rank = 0; rank < size; ++rank) ranks[rank] = std::make_unique<ThreadCommunicator>(office, "", rank, size);
  return ranks;
}

std::unique_ptr<Communicator> make_solo_communicator() { return std::move(make_thread_communicators(1)[0]); }

}  // namespace convoy
