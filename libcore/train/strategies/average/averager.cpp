#include "train/strategies/average/averager.h"

#include <algorithm>
#include <utility>

namespace convoy {

Averager::Averager(Communicator& ranks, const SyncSettings& sync, const AveragingSettings& settings,
                   const GradientLayout& layout)
    : ranks_(ranks.size()),
      settings_(settings),
      compressor_(ranks, sync, layout, settings.delay > 0),
      anchor_(layout.size),
      base_(layout.size),
      change_(layout.size),
      outer_velocity_(settings.outer_momentum > 0 ? layout.size : 0) {
  compressor_.prepare({0, layout.size});
}

void Averager::reset(std::span<const float> weights) {
  std::ranges::copy(weights, anchor_.begin());
  base_ = anchor_;
}

void Averager::start(std::span<const float> weights) {
  take_change(weights);
  std::ranges::copy(weights, base_.begin());
  is_in_flight_ = true;
  progress_thread_.post([this] {
    compressor_.sum(change_.data(), {0, std::ssize(change_)});
    move_anchor();
  });
}

void Averager::land(std::span<float> weights) {
  settle();
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = anchor_[i] + (weights[i] - base_[i]);
  // What compression dropped stays in this rank's weights, and so in its next change. Otherwise PowerSGD would lose
  // much of a long interval's training.
  const std::span<float> residual = compressor_.residual();
  for (size_t i = 0; i < residual.size(); ++i) weights[i] += static_cast<float>(ranks_) * std::exchange(residual[i], 0);
  base_ = anchor_;
  is_in_flight_ = false;
}

std::span<const float> Averager::mean_of(std::span<const float> weights) {
  settle();
  take_change(weights);
  add_values(change_.data(), compressor_.residual().data(), std::ssize(compressor_.residual()));
  compressor_.sum_exactly(change_);
  bytes_of_means_ += 4 * std::ssize(change_);
  add_values(change_.data(), anchor_.data(), std::ssize(anchor_));
  return change_;
}

void Averager::take_mean(std::span<float> values) {
  for (float& value : values) value /= static_cast<float>(ranks_);
  compressor_.sum_exactly(values);
}

SyncState Averager::state() {
  SyncState state = compressor_.state();
  state.arrays[kAnchorArray] = anchor_;
  state.arrays[kOuterVelocityArray] = outer_velocity_;
  return state;
}

void Averager::restore(SyncState state) {
  compressor_.restore(state);
  reset(state.arrays[kAnchorArray]);
  outer_velocity_ = std::move(state.arrays[kOuterVelocityArray]);
}

int64_t Averager::bytes_sent() const { return allreduce_bytes(compressor_.bytes_summed() + bytes_of_means_, ranks_); }

void Averager::take_change(std::span<const float> weights) {
  const float share = 1 / static_cast<float>(ranks_);
  for (size_t i = 0; i < weights.size(); ++i) change_[i] = share * (weights[i] - base_[i]);
}

void Averager::move_anchor() {
  const auto lr = static_cast<float>(settings_.outer_lr);
  const auto momentum = static_cast<float>(settings_.outer_momentum);
  for (size_t i = 0; i < outer_velocity_.size(); ++i) {
    outer_velocity_[i] = momentum * outer_velocity_[i] + change_[i];
    change_[i] += momentum * outer_velocity_[i];
  }
  for (size_t i = 0; i < anchor_.size(); ++i) anchor_[i] += lr * change_[i];
}

}  // namespace convoy
