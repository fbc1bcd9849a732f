#include "comm/mpi/mpi_communicator.h"

#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "comm/activity.h"
#include "comm/mpi/heartbeat_channel.h"

namespace convoy {
namespace {

// MPI counts in int.
constexpr size_t kLargestMpiCount = size_t{1} << 27;

// All messages have tag 0. A probe that finds a message may make no other progress, so progress probes for this tag.
constexpr int kUnusedTag = 1;

void check_mpi(int code, const char* action) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> reason{};
  int length = 0;
  MPI_Error_string(code, reason.data(), &length);
  throw Error(fmt::format("MPI failed to {}: {}", action, reason.data()),
              "see whether another rank or the interconnect has failed");
}

/// Makes `call(offset, count)` for each piece of `total` elements.
template <typename Call>
void in_pieces(size_t total, const char* action, Call call) {
  for (size_t offset = 0; offset < total; offset += kLargestMpiCount) {
    const ExchangeScope exchanging;
    check_mpi(call(offset, static_cast<int>(std::min(kLargestMpiCount, total - offset))), action);
  }
}

bool has_bytes_to_gather(ByteView all) {
  ensure(std::ssize(all) <= std::numeric_limits<int>::max(), "an all-gather is shorter than 2 GiB");
  return !all.empty();
}

// A request is a pointer in Open MPI, and an int in MPICH.
constexpr size_t kRequestBytes = sizeof(MPI_Request);  // NOLINT(bugprone-sizeof-expression)

Transfer transfer_of(MPI_Request request) {
  static_assert(kRequestBytes <= sizeof(uint64_t));
  uint64_t handle = 0;
  std::memcpy(&handle, &request, kRequestBytes);
  return {handle};
}

class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm handle) : handle_(handle) {
    MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(handle_, &rank_);
    MPI_Comm_size(handle_, &size_);
  }

  // Freeing a duplicate is collective, but a rank that is about to abort may get here alone. So duplicates are left for
  // MPI_Finalize to free.
  ~MpiCommunicator() override {
    if (handle_ != MPI_COMM_WORLD) return;
    receive_last_heartbeats();
    MPI_Finalize();
  }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void allreduce_sum(std::span<const float> values, std::span<float> sums) override { sum(values, sums, MPI_FLOAT); }
  void allreduce_sum(std::span<double> values) override { sum<double>(values, values, MPI_DOUBLE); }

  void reduce_sum(std::span<int64_t> counts) override {
    in_pieces(counts.size(), "sum", [&](size_t offset, int count) {
      return MPI_Reduce(is_root() ? MPI_IN_PLACE : &counts[offset], is_root() ? &counts[offset] : nullptr, count,
                        MPI_INT64_T, MPI_SUM, 0, handle_);
    });
  }

  void all_gather(ByteView own, std::span<std::byte> all) override {
    if (!has_bytes_to_gather(all)) return;
    const ExchangeScope exchanging;
    const auto count = static_cast<int>(own.size());
    check_mpi(MPI_Allgather(own.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, handle_), "gather");
  }

  void all_gather_varying(ByteView own, std::span<const size_t> sizes, std::span<std::byte> all) override {
    if (!has_bytes_to_gather(all)) return;
    const ExchangeScope exchanging;
    const std::vector<int> counts(sizes.begin(), sizes.end());
    std::vector<int> offsets(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
    check_mpi(MPI_Allgatherv(own.data(), counts[rank_], MPI_BYTE, all.data(), counts.data(), offsets.data(), MPI_BYTE,
                             handle_),
              "gather");
  }

  std::vector<int> find_hosts() override {
    const ExchangeScope exchanging;
    constexpr const char* kAction = "find the ranks' hosts";
    MPI_Comm host = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host), kAction);
    int lowest = rank_;
    check_mpi(MPI_Bcast(&lowest, 1, MPI_INT, 0, host), kAction);
    MPI_Comm_free(&host);
    std::vector<int> hosts(size_);
    check_mpi(MPI_Allgather(&lowest, 1, MPI_INT, hosts.data(), 1, MPI_INT, handle_), kAction);
    return hosts;
  }

  bool serves_threads() const override {
    int level = 0;
    MPI_Query_thread(&level);
    return level == MPI_THREAD_MULTIPLE;
  }

  void broadcast(std::span<std::byte> bytes) override {
    in_pieces(bytes.size(), "broadcast",
              [&](size_t offset, int count) { return MPI_Bcast(&bytes[offset], count, MPI_BYTE, 0, handle_); });
  }

  void barrier() override {
    const ExchangeScope exchanging;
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

  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): has_finished() completes the requests
  Transfer start_send(ByteView bytes, int to) override {
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to, 0, handle_, &request), "send");
    return transfer_of(request);
  }

  Transfer start_receive(std::span<std::byte> bytes, int from) override {
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Irecv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, from, 0, handle_, &request), "receive");
    return transfer_of(request);
  }
  // NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

  bool has_finished(Transfer& transfer) override {
    if (!transfer.handle) return true;
    MPI_Request request = MPI_REQUEST_NULL;
    std::memcpy(&request, &*transfer.handle, kRequestBytes);
    int is_done = 0;
    check_mpi(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), "exchange");
    if (is_done != 0) transfer = {};
    return is_done != 0;
  }

  std::optional<int> waiting_sender() override { return probe(0); }
  void make_progress() override { probe(kUnusedTag); }

  std::unique_ptr<Communicator> duplicate() override {
    const ExchangeScope exchanging;
    MPI_Comm copy = MPI_COMM_NULL;
    check_mpi(MPI_Comm_dup(handle_, &copy), "open a channel");
    return std::make_unique<MpiCommunicator>(copy);
  }

  [[noreturn]] void abort(int status) override {
    MPI_Abort(handle_, status);
    std::_Exit(status);
  }

 private:
  template <typename Value>
  void sum(std::span<const Value> values, std::span<Value> sums, MPI_Datatype type) {
    in_pieces(values.size(), "sum", [&](size_t offset, int count) {
      return MPI_Allreduce(values.data() == sums.data() ? MPI_IN_PLACE : &values[offset], &sums[offset], count, type,
                           MPI_SUM, handle_);
    });
  }

  std::optional<int> probe(int tag) const {
    int has_come = 0;
    MPI_Status status{};
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, handle_, &has_come, &status), "look for messages");
    return has_come == 0 ? std::nullopt : std::optional(status.MPI_SOURCE);
  }

  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace

std::unique_ptr<Communicator> start_mpi() {
  int provided = 0;
  // The watchdog and ProgressThread need MPI_THREAD_MULTIPLE. Every tool asks for it, so that allreduce-bench measures
  // what train gets.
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
