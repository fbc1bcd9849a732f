#include "train/step/compression/compressor.h"

#include <algorithm>

namespace convoy {

Compressor::Compressor(Communicator& ranks, const SyncSettings& settings, const GradientLayout& layout,
                       bool runs_in_background)
    : compression_(settings.compression),
      layout_(layout),
      allreduce_(ranks, {.may_time = settings.may_time, .shares_core = runs_in_background}),
      residual_(compression_.is_lossy() ? layout.size : 0) {
  if (compression_.kind == Compression::Kind::PowerSgd) power_sgd_.emplace(layout, compression_, settings.key);
}

void Compressor::prepare(Range part) {
  for (const int64_t bytes : layout_.message_bytes(compression_, part)) allreduce_.prepare(bytes);
}

void Compressor::sum(float* array, Range part) {
  if (!compression_.is_lossy()) {
    bytes_summed_ += 4 * part.size();
    return sum_exactly({array + part.begin, array + part.end});
  }
  for (const int64_t bytes : layout_.message_bytes(compression_, part)) bytes_summed_ += bytes;
  const std::span<float> values(array + part.begin, array + std::min(part.end, layout_.size));
  const std::span<float> residual = std::span(residual_).subspan(part.begin, values.size());
  add_values(values.data(), residual.data(), std::ssize(values));
  if (power_sgd_) return power_sgd_->sum(allreduce_, array, part, residual_.data());

  std::ranges::fill(residual, 0);
  allreduce_.sum_rounded(values, compression_.kind == Compression::Kind::Bf16 ? DType::BF16 : DType::F16, residual);
  if (part.end > layout_.size) sum_exactly({array + layout_.size, array + part.end});
}

SyncState Compressor::state() { return {.bases = power_sgd_ ? power_sgd_->bases() : std::vector<float>()}; }

void Compressor::restore(const SyncState& state) {
  const auto ranks = static_cast<float>(allreduce_.ranks());
  if (state.arrays.contains(kResidualArray))
    std::ranges::transform(state.arrays.at(kResidualArray), residual_.begin(), [&](float sum) { return sum / ranks; });
  if (power_sgd_) power_sgd_->bases() = state.bases;
}

}  // namespace convoy
