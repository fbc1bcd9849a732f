#pragma once

#include <deque>
#include <vector>

#include "train/strategies/async/parameter_server.h"

namespace convoy {

/// Talks to every rank's ParameterServer, including this rank's. It sends a gradient without waiting, and takes the
/// weights in the reply one step later. While it waits, it does the work of this rank's server.
class ParameterClient {
 public:
  /// The arguments must outlive the client. `values` counts the trained weights, which are laid out like the gradient.
  ParameterClient(Communicator& requests, Communicator& replies, ParameterServer& server, const Device& device,
                  int64_t values);
  ~ParameterClient() { server_.close(); }
  ParameterClient(const ParameterClient&) = delete;
  ParameterClient& operator=(const ParameterClient&) = delete;

  /// Starts the client. This rank's weights must include all the steps before `first_step`.
  void open(int64_t first_step);

  /// The step that this rank is to compute next.
  int64_t next_step() const { return tickets_.front(); }

  /// Sends the outcome and gradient of next_step() to the servers. The last request must have been collected.
  void push(const StepOutcome& outcome, const UpdateRule& rule, const float* gradient);

  /// Waits for the answer to the last request, if it has not been collected.
  void collect();

  /// Call it before a step. Ensures that the collected weights include all the steps before `least_steps`. They are
  /// extrapolated a little past the true weights, in the direction of the momentum.
  void prepare_step(int64_t least_steps);

  /// Waits for the true weights, with all the steps before `least_steps`.
  void pull(int64_t least_steps);

  /// Returns the weights if newer ones have been collected since the last call, or else an empty span.
  std::span<const float> take_weights();

  /// The bytes sent to other ranks so far.
  int64_t bytes_sent() const { return bytes_sent_; }

 private:
  void fetch(const ServerRequest& request);
  void send_request();

  int rank_;
  ParameterServer& server_;
  ServerRequest request_;
  std::vector<ServerReply> replies_;  // by rank
  DeviceBuffer memory_;               // aligned like the arrays that it is copied to and from
  std::span<float> gradient_;
  std::span<float> weights_;
  ChunkedTransfer out_;
  ChunkedTransfer in_;
  std::deque<int64_t> tickets_;
  int64_t whole_steps_ = 0;  // whole_steps_ and updates_ describe the last collected weights
  int64_t updates_ = 0;
  int64_t step_updates_ = 0;  // updates_ when the current step began
  bool has_asked_ = false;
  bool has_new_weights_ = false;
  int64_t bytes_sent_ = 0;
};

}  // namespace convoy
