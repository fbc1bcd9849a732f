#include "train/strategies/async/parameter_client.h"

#include <algorithm>
#include <utility>

#include "comm/activity.h"

namespace convoy {

ParameterClient::ParameterClient(Communicator& requests, Communicator& replies, ParameterServer& server,
                                 const Device& device, int64_t values)
    : rank_(requests.rank()),
      server_(server),
      replies_(requests.size()),
      memory_(device.allocate(8 * values)),
      gradient_(memory_.floats(), values),
      weights_(memory_.floats() + values, values),
      out_(requests),
      in_(replies) {}

void ParameterClient::open(int64_t first_step) {
  whole_steps_ = updates_ = first_step;
  for (int64_t turn = 0; turn < kTicketsInHand; ++turn)
    tickets_.push_back(first_step + turn * std::ssize(replies_) + rank_);
}

void ParameterClient::push(const StepOutcome& outcome, const UpdateRule& rule, const float* gradient) {
  request_ = {next_step(), outcome, rule, step_updates_};
  tickets_.pop_front();
  if (request_.has_gradient()) std::copy_n(gradient, gradient_.size(), gradient_.begin());
  send_request();
}

void ParameterClient::collect() {
  if (!std::exchange(has_asked_, false)) return;
  if (!out_.has_finished() || !in_.has_finished()) {
    const ExchangeScope waiting;
    while (!out_.has_finished() || !in_.has_finished()) server_.serve();
  }
  if (request_.step != ServerRequest::kNoStep) tickets_.push_back(replies_[0].ticket);
  whole_steps_ = std::ranges::min(replies_, {}, &ServerReply::whole_steps).whole_steps;
  updates_ = replies_[rank_].updates;
  has_new_weights_ = true;
}

void ParameterClient::prepare_step(int64_t least_steps) {
  if (whole_steps_ < least_steps || (out_.has_finished() && in_.has_finished())) collect();
  if (whole_steps_ < least_steps) fetch({.least_steps = least_steps, .next_step = next_step()});
  step_updates_ = updates_;
}

void ParameterClient::pull(int64_t least_steps) { fetch({.least_steps = least_steps}); }

void ParameterClient::fetch(const ServerRequest& request) {
  collect();
  request_ = request;
  send_request();
  collect();
}

std::span<const float> ParameterClient::take_weights() {
  return std::exchange(has_new_weights_, false) ? weights_ : std::span<float>();
}

void ParameterClient::send_request() {
  const auto ranks = static_cast<int>(replies_.size());
  // Each rank begins with its neighbour, so that the ranks do not all send to one server at once.
  for (int distance = 1; distance <= ranks; ++distance) {
    const int rank = (rank_ + distance) % ranks;
    const Range shard = shard_of(std::ssize(weights_), rank, ranks);
    in_.receive(writable_bytes_of_value(replies_[rank]), rank);
    in_.receive(std::as_writable_bytes(weights_.subspan(shard.begin, shard.size())), rank);
    out_.send(bytes_of_value(request_), rank);
    if (!request_.has_gradient()) continue;
    out_.send(std::as_bytes(gradient_.subspan(shard.begin, shard.size())), rank);
    if (rank != rank_) bytes_sent_ += 4 * shard.size();
  }
  has_asked_ = true;
  has_new_weights_ = false;
  server_.serve();
}

}  // namespace convoy
