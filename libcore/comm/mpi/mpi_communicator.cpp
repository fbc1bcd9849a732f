#include "comm/mpi/mpi_communicator.h"

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"
#include "comm/activity.h"

namespace convoy {
namespace {

// MPI counts in int.
constexpr size_t kLargestMpiCount = size_t{1} << 27;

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
  explicit MpiCommunicator(MPI_Comm handle) : handle_(handle) {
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

  void allreduce_sum(std::span<const float> values, std::span<float> sums) override {
    in_pieces(values.size(), "sum", [&](size_t offset, int count) {
      return MPI_Allreduce(values.data() == sums.data() ? MPI_IN_PLACE : &values[offset], &sums[offset], count,
                           MPI_FLOAT, MPI_SUM, handle_);
    });
  }

  void allreduce_sum(std::span<double> values) override {
    in_pieces(values.size(), "sum", [&](size_t offset, int count) {
      return MPI_Allreduce(MPI_IN_PLACE, &values[offset], count, MPI_DOUBLE, MPI_SUM, handle_);
    });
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
    return std::make_unique<MpiCommunicator>(copy);
  }

  [[noreturn]] void abort(int status) override {
    MPI_Abort(handle_, status);
    std::_Exit(status);
  }

 private:
  MPI_Comm handle_;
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
