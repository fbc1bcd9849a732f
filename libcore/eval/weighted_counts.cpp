#include "eval/weighted_counts.h"

#include "comm/collectives.h"

namespace convoy {
namespace {

// The spare bits of a digit hold the carries from the sum over 65,536 ranks.
constexpr int kDigitBits = 47;
constexpr int64_t kDigitBase = int64_t{1} << kDigitBits;

// The first digit holds this many bits of the largest weight, and so has room for 2^46 of them.
constexpr int kLeadingWeightBits = 16;

}  // namespace

WeightedCounts::WeightedCounts(size_t cells, Weighting weighting)
    : is_weighted_(weighting.is_weighted()),
      exponent_(weighting.exponent() - kLeadingWeightBits),
      digits_(cells * (is_weighted_ ? kDigits : 1)) {}

void WeightedCounts::add_weight(size_t cell, double amount) {
  double rest = std::ldexp(amount, -exponent_);
  for (size_t i = 0; i < kDigits; ++i) {
    const auto digit = static_cast<int64_t>(rest);
    digits_[cell * kDigits + i] += digit;
    rest = (rest - static_cast<double>(digit)) * static_cast<double>(kDigitBase);
  }
  carry(cell);
}

void WeightedCounts::carry(size_t cell) {
  for (size_t i = (cell + 1) * kDigits - 1; i > cell * kDigits; --i) {
    digits_[i - 1] += digits_[i] >> kDigitBits;
    digits_[i] &= kDigitBase - 1;
  }
}

void WeightedCounts::gather(Communicator& ranks) {
  add_on_root(ranks, digits_);
  for (size_t cell = 0; is_weighted_ && cell < digits_.size() / kDigits; ++cell) carry(cell);
}

double WeightedCounts::operator[](size_t cell) const {
  if (!is_weighted_) return static_cast<double>(digits_[cell]);
  double sum = 0;
  for (size_t i = kDigits; i-- > 0;)
    sum = sum / static_cast<double>(kDigitBase) + static_cast<double>(digits_[cell * kDigits + i]);
  return std::ldexp(sum, exponent_);
}

}  // namespace convoy
