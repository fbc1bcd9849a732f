#pragma once

#include <atomic>
#include <bit>
#include <cstdlib>
#include <memory>
#include <utility>

#include "comm/communicator.h"

namespace convoy {

/// Passes every call on to another communicator, so that a test overrides only what it changes or observes.
class WrappedCommunicator : public Communicator {
 public:
  explicit WrappedCommunicator(std::unique_ptr<Communicator> real) : real_(std::move(real)) {}

  int rank() const override { return real_->rank(); }
  int size() const override { return real_->size(); }
  bool serves_threads() const override { return real_->serves_threads(); }
  bool has_finished(Transfer& transfer) override { return real_->has_finished(transfer); }
  std::optional<int> waiting_sender() override { return real_->waiting_sender(); }
  [[noreturn]] void abort(int status) override { std::_Exit(status); }

  std::vector<int> find_hosts() override { return for_collective().find_hosts(); }
  void allreduce_sum(std::span<const float> values, std::span<float> sums) override {
    for_collective().allreduce_sum(values, sums);
  }
  void allreduce_sum(std::span<double> values) override { for_collective().allreduce_sum(values); }
  void reduce_sum(std::span<int64_t> counts) override { for_collective().reduce_sum(counts); }
  void all_gather(ByteView own, std::span<std::byte> all) override { for_collective().all_gather(own, all); }
  void all_gather_varying(ByteView own, std::span<const size_t> sizes, std::span<std::byte> all) override {
    for_collective().all_gather_varying(own, sizes, all);
  }
  void broadcast(std::span<std::byte> bytes) override { for_collective().broadcast(bytes); }
  void barrier() override { for_collective().barrier(); }

  void send(ByteView bytes, int to) override { for_message().send(bytes, to); }
  void receive(std::span<std::byte> bytes, int from) override { for_message().receive(bytes, from); }
  Transfer start_send(ByteView bytes, int to) override { return for_message().start_send(bytes, to); }
  Transfer start_receive(std::span<std::byte> bytes, int from) override {
    return for_message().start_receive(bytes, from);
  }

 protected:
  Communicator& real() { return *real_; }

  /// Each collective, and each send or receive, gets the real communicator through one of these.
  virtual Communicator& for_collective() { return *real_; }
  virtual Communicator& for_message() { return *real_; }

 private:
  std::unique_ptr<Communicator> real_;
};

/// Counts the messages that one rank sends and receives, on this communicator and its duplicates. A call of one of
/// MPI's own collectives counts as log2(ranks) messages, rounded up: the depth of the tree that MPI can use for it.
class CountingCommunicator final : public WrappedCommunicator {
 public:
  CountingCommunicator(Communicator& real, std::atomic<int64_t>& messages)
      : WrappedCommunicator(real.duplicate()), messages_(messages) {}

  std::unique_ptr<Communicator> duplicate() override {
    return std::make_unique<CountingCommunicator>(for_collective(), messages_);
  }

 private:
  Communicator& for_collective() override {
    messages_ += static_cast<int64_t>(std::bit_width(static_cast<unsigned>(size() - 1)));
    return real();
  }

  Communicator& for_message() override {
    ++messages_;
    return real();
  }

  std::atomic<int64_t>& messages_;
};

}  // namespace convoy
