#include "train/strategies/async/parameter_server.h"

#include <algorithm>
#include <cmath>

namespace convoy {
namespace {

// A gradient that has missed fewer updates than this is applied by the usual rule.
constexpr double kHarmlessLateness = 2;

/// Momentum spreads a gradient over the next 1 / (1 - momentum) updates. Unless that is long compared with the
/// gradient's lateness, the weights overshoot before any gradient can correct them. So a late gradient is spread over
/// proportionally more updates. It moves the weights just as far in the end, so the learning rate is not reduced.
UpdateRule rule_for_late_gradient(UpdateRule rule, int64_t missed) {
  const double stretch = static_cast<double>(missed + 1) / kHarmlessLateness;
  if (stretch <= 1 || rule.momentum == 0) return rule;
  const double usual_correction = rule.bias_correction1();
  rule.momentum = 1 - (1 - rule.momentum) / stretch;
  if (rule.kind == OptimizerKind::Sgd) {
    rule.gradient_scale /= stretch;
    rule.weight_decay /= stretch;
  } else {
    // Adam's average has a history of other momenta, so its correction stays the usual one.
    const double change = rule.bias_correction1() / usual_correction;
    rule.lr *= change;
    if (rule.kind == OptimizerKind::AdamW) rule.weight_decay /= change;
  }
  return rule;
}

}  // namespace

ParameterServer::ParameterServer(Communicator& requests, Communicator& replies, const Device& device, int64_t values,
                                 const ParameterGroups& groups, UpdateArrays state)
    : requests_(requests),
      device_(device),
      shard_(shard_of(values, requests.rank(), requests.size())),
      groups_(groups.within(shard_)),
      state_(state),
      weights_(device.allocate(4 * shard_.size())),
      earlier_weights_(device.allocate(4 * shard_.size())) {
  for (int rank = 0; rank < requests.size(); ++rank)
    clients_.push_back({.from = ChunkedTransfer(requests),
                        .to = ChunkedTransfer(replies),
                        .slice = device.allocate(4 * shard_.size())});
}

void ParameterServer::open(int64_t first_step, std::span<const float> weights) {
  std::ranges::copy(weights.subspan(shard_.begin, shard_.size()), weights_.floats());
  whole_steps_ = first_step;
  next_ticket_ = first_step + kTicketsInHand * requests_.size();
  progress_thread_.post([this] {
    device_.enter_worker(1);
    for (Backoff backoff;; backoff.pause()) {
      if (poll()) backoff = {};
    }
  });
}

void ParameterServer::serve() {
  progress_thread_.check();
  poll();
}

std::optional<StepOutcome> ParameterServer::take_outcome(int64_t step) {
  const std::scoped_lock lock(mutex_);
  const auto outcome = outcomes_.extract(step);
  return outcome.empty() ? std::nullopt : std::optional(outcome.mapped());
}

int64_t ParameterServer::bytes_sent() const {
  const std::scoped_lock lock(mutex_);
  return bytes_sent_;
}

bool ParameterServer::poll() {
  const std::scoped_lock lock(mutex_);
  bool has_worked = false;
  for (; const std::optional<int> rank = requests_.waiting_sender(); has_worked = true) hear(*rank);
  for (int rank = 0; rank < requests_.size(); ++rank) has_worked = advance(rank) || has_worked;
  return has_worked;
}

void ParameterServer::hear(int rank) {
  Client& client = clients_[rank];
  // The client has already received the last reply, so this wait is brief.
  while (!client.to.has_finished()) continue;
  requests_.receive(writable_bytes_of_value(client.request), rank);
  if (client.request.has_gradient()) client.from.receive(std::as_writable_bytes(slice_of(client.slice)), rank);
  client.missed = 0;
  client.phase = Client::Phase::Sending;
}

bool ParameterServer::advance(int rank) {
  Client& client = clients_[rank];
  const Client::Phase before = client.phase;
  if (client.phase == Client::Phase::Sending && client.from.has_finished()) {
    if (client.request.step != ServerRequest::kNoStep) apply(client);
    client.phase = Client::Phase::Waiting;
  }
  if (client.phase == Client::Phase::Waiting && whole_steps_ >= client.request.least_steps) {
    client.reply.whole_steps = whole_steps_;
    client.reply.updates = updates();
    // A client's next gradient will be about as late as its last, unless it has had to wait for these weights.
    const int64_t next_step = client.request.next_step;
    extrapolate(next_step == ServerRequest::kNoStep ? client.missed : next_step - updates(), slice_of(client.slice));
    client.to.send(bytes_of_value(client.reply), rank);
    client.to.send(std::as_bytes(slice_of(client.slice)), rank);
    if (rank != requests_.rank()) bytes_sent_ += 4 * shard_.size();
    client.phase = Client::Phase::Receiving;
  }
  if (client.phase == Client::Phase::Receiving && client.to.has_finished()) client.phase = Client::Phase::Silent;
  return client.phase != before;
}

void ParameterServer::extrapolate(int64_t missed, std::span<float> weights) const {
  const float* now = weights_.floats();
  const float* before = earlier_weights_.floats();
  if (missed <= 0 || momentum_ == 0) {
    std::copy_n(now, weights.size(), weights.begin());
    return;
  }
  // Extrapolate as far as momentum will carry the weights before the client's gradient arrives.
  const double coasting = 1 - std::pow(momentum_, static_cast<double>(missed));
  const auto updates_ahead = static_cast<float>(momentum_ * coasting / (1 - momentum_));
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = now[i] + updates_ahead * (now[i] - before[i]);
}

void ParameterServer::apply(Client& client) {
  const ServerRequest& request = client.request;
  if (request.has_gradient()) {
    UpdateRule rule = request.rule;
    rule.step = updates() + 1;
    client.missed = std::max<int64_t>(0, updates() - request.known_updates);
    rule = rule_for_late_gradient(rule, client.missed);
    momentum_ = rule.momentum;

    std::ranges::copy(slice_of(weights_), earlier_weights_.floats());
    const auto own = [&](float* array) { return array == nullptr ? nullptr : array + shard_.begin; };
    const UpdateArrays arrays{weights_.floats(), client.slice.floats(), own(state_.exp_avg), own(state_.exp_avg_sq)};
    for (const auto& [place, settings] : groups_)
      device_.update(rule.for_group(settings), arrays, {place.begin - shard_.begin, place.end - shard_.begin});
  }
  outcomes_[request.step] = request.outcome;
  early_steps_.insert(request.step);
  while (early_steps_.erase(whole_steps_) > 0) ++whole_steps_;
  client.reply.ticket = next_ticket_++;
}

}  // namespace convoy
