#pragma once

#include <deque>
#include <vector>

#include "train/strategies/async/parameter_server.h"

namespace convoy {

/// A rank's dealings with all the ranks' servers, its own included. It sends a gradient without waiting, and takes the
/// weights that answer it a step later. While it waits, it works for its own server.
class ParameterClient {
 public:
  /// All must outlive it. Arrays here are the trained `values`, laid out like the gradient.
  ParameterClient(Communicator& requests, Communicator& replies, ParameterServer& server, const Device& device,
                  int64_t values);
  ~ParameterClient() { server_.close(); }
  ParameterClient(const ParameterClient&) = delete;
  ParameterClient& operator=(const ParameterClient&) = delete;

  /// The rank's weights have the steps before this one.
  void open(int64_t first_step);

  /// The step that is this rank's to take next.
  int64_t next_step() const { return tickets_.front(); }

  /// That step's outcome. The last request must have been collected.
  void push(const StepOutcome& outcome, const UpdateRule& rule, const float* gradient);

  /// Waits for the answer to the last request, if it has not been collected.
  void collect();

  /// Before a step, sees to it that the last weights have all the steps before `least_steps`. They lie a little
  /// ahead of the true ones, where momentum is taking those.
  void prepare_step(int64_t least_steps);

  /// Waits for the true weights, with all the steps before `least_steps`.
  void pull(int64_t least_steps);

  /// The weights, if newer ones have been collected since the last call, and else nothing.
  std::span<const float> take_weights();

  /// To other ranks.
  int64_t bytes_sent() const { return bytes_sent_; }

 private:
  void fetch(const ServerRequest& request);
  void send_request();

  int rank_;
  ParameterServer& server_;
  ServerRequest request_;
  std::vector<ServerReply> replies_;  // by rank
  DeviceBuffer memory_;               // aligned as the arrays that it is copied to and from
  std::span<float> gradient_;
  std::span<float> weights_;
  ChunkedTransfer out_;
  ChunkedTransfer in_;
  std::deque<int64_t> tickets_;
  int64_t whole_steps_ = 0;  // these two of the weights that were last collected
  int64_t updates_ = 0;
  int64_t step_updates_ = 0;  // of those that the step began with
  bool has_asked_ = false;
  bool has_new_weights_ = false;
  int64_t bytes_sent_ = 0;
};

}  // namespace convoy
