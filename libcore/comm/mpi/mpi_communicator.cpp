#include "comm/mpi/mpi_communicator.h"

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "base/error.h"
#include "comm/activity.h"
#include "comm/shared_sums.h"

namespace convoy {
namespace {

// MPI counts in int.
constexpr size_t kLargestMpiCount = size_t{1} << 27;

// Messages have tag 0. A probe that finds one need not move any other along.
constexpr int kUnusedTag = 1;

void check_mpi(int code, const char* action) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> reason{};
  int length = 0;
  MPI_Error_string(code, reason.data(), &length);
  throw Error(fmt::format("MPI failed to {}: {}", action, reason.data()),
              "see whether another rank or the network has failed");
}

/// Makes `call(offset, count)` for each piece of `total` elements.
template <typename Call>
void in_pieces(size_t total, const char* action, Call call) {
  for (size_t offset = 0; offset < total; offset += kLargestMpiCount) {
    const Exchanging exchanging;
    check_mpi(call(offset, static_cast<int>(std::min(kLargestMpiCount, total - offset))), action);
  }
}

class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm handle, bool may_share_memory = true)
      : handle_(handle), may_share_memory_(may_share_memory) {
    MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(handle_, &rank_);
    MPI_Comm_size(handle_, &size_);
  }

  // Freeing a duplicate is collective, and one rank may be here alone, on its way to abort. MPI_Finalize frees them.
  ~MpiCommunicator() override {
    if (handle_ == MPI_COMM_WORLD) MPI_Finalize();
  }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void allreduce_sum(std::span<const float> values, std::span<float> sums) override { sum(values, sums, MPI_FLOAT); }
  void allreduce_sum(std::span<double> values) override { sum<double>(values, values, MPI_DOUBLE); }

  bool sums_in_shared_memory() override {
    if (may_share_memory_ && !shared_) share_memory();
    return shared_.has_value();
  }

  void avoid_shared_memory() override {
    may_share_memory_ = false;
    shared_.reset();
  }

  void broadcast(std::span<std::byte> bytes) override {
    in_pieces(bytes.size(), "broadcast",
              [&](size_t offset, int count) { return MPI_Bcast(&bytes[offset], count, MPI_BYTE, 0, handle_); });
  }

  void barrier() override {
    const Exchanging exchanging;
    check_mpi(MPI_Barrier(handle_), "wait for the other ranks");
  }

  void send(ByteView bytes, int to) override {
    in_pieces(bytes.size(), "send",
              [&](size_t offset, int count) { return MPI_Send(&bytes[offset], count, MPI_BYTE, to, 0, handle_); });
  }

  void receive(std::span<std::byte> bytes, int from) override {
    in_pieces(bytes.size(), "receive", [&](size_t offset, int count) {
      return MPI_Recv(&bytes[offset], count, MPI_BYTE, from, 0, handle_, MPI_STATUS_IGNORE);
    });
  }

  void send_and_receive(ByteView sent, int to, std::span<std::byte> received, int from) override {
    in_pieces(std::max(sent.size(), received.size()), "exchange", [&](size_t offset, int most) {
      const auto piece_of = [&](auto bytes) {
        bytes = bytes.subspan(std::min(offset, bytes.size()));
        return bytes.first(std::min<size_t>(most, bytes.size()));
      };
      const ByteView out = piece_of(sent);
      const std::span<std::byte> in = piece_of(received);
      return MPI_Sendrecv(out.data(), static_cast<int>(out.size()), MPI_BYTE, out.empty() ? MPI_PROC_NULL : to, 0,
                          in.data(), static_cast<int>(in.size()), MPI_BYTE, in.empty() ? MPI_PROC_NULL : from, 0,
                          handle_, MPI_STATUS_IGNORE);
    });
  }

  std::unique_ptr<Communicator> duplicate() override {
    const Exchanging exchanging;
    MPI_Comm copy = MPI_COMM_NULL;
    check_mpi(MPI_Comm_dup(handle_, &copy), "open a channel");
    return std::make_unique<MpiCommunicator>(copy, may_share_memory_);
  }

  [[noreturn]] void abort(int status) override {
    MPI_Abort(handle_, status);
    std::_Exit(status);
  }

 private:
  template <typename Value>
  void sum(std::span<const Value> values, std::span<Value> sums, MPI_Datatype type) {
    if (may_share_memory_ && !shared_ && !values.empty()) share_memory();
    in_pieces(values.size(), "sum", [&](size_t offset, int count) {
      if (!shared_) {
        return MPI_Allreduce(values.data() == sums.data() ? MPI_IN_PLACE : &values[offset], &sums[offset], count, type,
                             MPI_SUM, handle_);
      }
      shared_->allreduce.sum(values.subspan(offset, count), sums.subspan(offset, count));
      return MPI_SUCCESS;
    });
  }

  /// Collective. It waits for the first sum, because many communicators never make one.
  void share_memory() {
    if (size_ > 1 && is_on_one_host()) shared_ = open_shared_sums(*this, [this] { move_messages_along(); });
    may_share_memory_ = shared_.has_value();
  }

  /// Collective.
  bool is_on_one_host() const {
    const Exchanging exchanging;
    MPI_Comm host = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host), "find the ranks' hosts");
    int ranks_on_host = 0;
    MPI_Comm_size(host, &ranks_on_host);
    MPI_Comm_free(&host);
    return ranks_on_host == size_;
  }

  /// A send may return with its message still queued, and MPI works on its queues only inside a call.
  void move_messages_along() const {
    int has_come = 0;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, kUnusedTag, handle_, &has_come, MPI_STATUS_IGNORE), "sum");
  }

  MPI_Comm handle_;
  bool may_share_memory_;  // until that has failed, which it does on all ranks at once
  std::optional<SharedSums> shared_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace

std::unique_ptr<Communicator> start_mpi() {
  int provided = 0;
  // For the watchdog. Tools without one ask for the same, so that allreduce-bench measures what train gets.
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided), "start");
  enter_stage(Stage::FirstExchange);
  return std::make_unique<MpiCommunicator>(MPI_COMM_WORLD);
}

std::string mpi_library_name() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string name = text.data();
  return name.substr(0, name.find_first_of(",\n"));
}

}  // namespace convoy
