#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "stand_in/exchange.h"
#include "stand_in/streams.h"

namespace stand_in {

/// One rank's end of an NCCL communicator. It must be closed before it is destroyed.
class Communicator : public std::enable_shared_from_this<Communicator> {
 public:
  static constexpr const char* kKind = "communicator";

  /// Waits for all ranks, so the caller must not hold the lock.
  Communicator(const ncclUniqueId& id, int ranks, int rank, int device);

  // These need the lock.
  void enqueue_sum(const void* from, void* to, const Collective& collective, cudaStream_t stream);
  void finalize();
  bool is_in_a_graph() const { return graph_token_.use_count() > 1; }

  // These must not have it.
  ncclResult_t error() const { return error_; }
  void abort() { aborted_ = true; }
  void close();

 private:
  bool continue_sum(const std::byte* from, std::byte* to, const Collective& collective);
  void add_pieces(std::byte* to, size_t count, ncclDataType_t type) const;
  bool fail(ncclResult_t error, const std::string& why);
  void serve_peers();

  int device_;
  Exchange exchange_;
  std::shared_ptr<NodePtr> last_ = std::make_shared<NodePtr>();
  std::shared_ptr<int> graph_token_ = std::make_shared<int>();  // Held by each captured collective.
  bool finalized_ = false;
  std::atomic<ncclResult_t> error_ = ncclSuccess;
  std::atomic<bool> aborted_ = false;
  std::atomic<bool> closed_ = false;

  // Of the collective that is running, for they run one at a time.
  int64_t begun_ = 0;
  size_t summed_ = 0;
  bool posted_ = false;

  std::thread server_;
};

/// What ncclGetLastError gives, which is one message for the whole process. Thread-safe.
void set_nccl_message(const std::string& message);
std::string nccl_message();

}  // namespace stand_in
