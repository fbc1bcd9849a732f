#include "train/step/compression/power_sgd.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/vector_clones.h"

namespace convoy {
namespace {

// What is left of a column that depends on the earlier ones is only rounding.
constexpr double kLeastIndependentShare = 1e-4;

CONVOY_VECTOR_CLONES float dot_product(const float* left, const float* right, int64_t count) {
  constexpr int64_t kLanes = 32;
  std::array<float, kLanes> sums{};
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (int64_t lane = 0; lane < kLanes; ++lane) sums[lane] += left[i + lane] * right[i + lane];
  }
  for (; i < count; ++i) sums[i % kLanes] += left[i] * right[i];
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

CONVOY_VECTOR_CLONES void add_multiple(float* sums, float factor, const float* terms, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sums[i] += factor * terms[i];
}

double precise_dot(std::span<const float> left, const float* right) {
  double sum = 0;
  for (size_t i = 0; i < left.size(); ++i) sum += double{left[i]} * right[i];
  return sum;
}

double length_of(std::span<const float> values) { return std::sqrt(precise_dot(values, values.data())); }

/// Leaves `direction` alone if `values` are all zeros, from which no iteration would recover.
void take_direction(std::span<const float> values, float* direction) {
  const double length = length_of(values);
  if (length == 0) return;
  const double factor = 1 / length;
  for (size_t i = 0; i < values.size(); ++i) direction[i] = static_cast<float>(values[i] * factor);
}

/// By Gram-Schmidt. A column that adds no direction becomes zeros.
void orthonormalise(float* columns, int64_t count, int64_t rows) {
  for (int64_t k = 0; k < count; ++k) {
    const std::span<float> column(columns + k * rows, rows);
    const double before = length_of(column);
    for (const float* earlier = columns; earlier < column.data(); earlier += rows)
      add_multiple(column.data(), static_cast<float>(-precise_dot(column, earlier)), earlier, rows);
    if (length_of(column) < kLeastIndependentShare * before) std::ranges::fill(column, 0);
    take_direction(column, column.data());
  }
}

}  // namespace

PowerSgd::PowerSgd(const GradientLayout& layout, const Compression& compression, RandomKey key)
    : rank_(compression.rank), bases_(layout.basis_values(compression)) {
  for (size_t i = 0; i < bases_.size(); ++i) bases_[i] = static_cast<float>(key.uniform(i) - 0.5);
  int64_t basis = 0;
  for (const GradientMatrix& matrix : layout.factored(compression, {0, layout.size})) {
    matrices_.push_back({matrix, basis});
    for (int64_t k = 0; k < rank_; ++k, basis += matrix.columns())
      take_direction(std::span(bases_).subspan(basis, matrix.columns()), &bases_[basis]);
  }
}

void PowerSgd::sum(Allreduce& allreduce, float* array, Range part, float* residual) {
  const auto first_from = [&](int64_t place) {
    return std::ranges::lower_bound(matrices_, place, {}, [](const Factored& one) { return one.matrix.place.begin; });
  };
  const std::span<const Factored> matrices(first_from(part.begin), first_from(part.end));
  sum_left_factors(allreduce, matrices, array, part);
  if (matrices.empty()) return;
  sum_right_factors(allreduce, matrices, array);

  const float* left = left_.data();
  for (const auto& [matrix, basis] : matrices) {
    const int64_t columns = matrix.columns();
    const int64_t right = basis - matrices[0].basis;
    for (int64_t row = 0; row < matrix.rows; ++row) {
      const int64_t first = matrix.place.begin + row * columns;
      std::copy_n(array + first, columns, residual + first);
      std::fill_n(array + first, columns, 0);
      for (int64_t k = 0; k < rank_; ++k) {
        add_multiple(residual + first, -left[k * matrix.rows + row], &own_right_[right + k * columns], columns);
        add_multiple(array + first, left[k * matrix.rows + row], &right_[right + k * columns], columns);
      }
    }
    for (int64_t k = 0; k < rank_; ++k)
      take_direction(std::span(right_).subspan(right + k * columns, columns), &bases_[basis + k * columns]);
    left += rank_ * matrix.rows;
  }
}

template <typename Visit>
void PowerSgd::for_each_gap(std::span<const Factored> matrices, Range part, const Visit& visit) {
  for (const Factored& next : matrices) {
    visit(Range{part.begin, next.matrix.place.begin});
    part.begin = next.matrix.place.end;
  }
  visit(part);
}

void PowerSgd::sum_left_factors(Allreduce& allreduce, std::span<const Factored> matrices, float* array, Range part) {
  left_.clear();
  for (const auto& [matrix, basis] : matrices) {
    const int64_t columns = matrix.columns();
    const size_t left = left_.size();
    left_.resize(left + rank_ * matrix.rows);
    for (int64_t row = 0; row < matrix.rows; ++row) {
      for (int64_t k = 0; k < rank_; ++k) {
        left_[left + k * matrix.rows + row] =
            dot_product(array + matrix.place.begin + row * columns, &bases_[basis + k * columns], columns);
      }
    }
  }
  for_each_gap(matrices, part, [&](Range gap) { left_.insert(left_.end(), array + gap.begin, array + gap.end); });
  allreduce.sum(left_, left_);

  float* next = left_.data();
  for (const Factored& one : matrices) {
    orthonormalise(next, rank_, one.matrix.rows);
    next += rank_ * one.matrix.rows;
  }
  for_each_gap(matrices, part, [&](Range gap) {
    std::copy_n(next, gap.size(), array + gap.begin);
    next += gap.size();
  });
}

void PowerSgd::sum_right_factors(Allreduce& allreduce, std::span<const Factored> matrices, const float* array) {
  own_right_.clear();
  const float* left = left_.data();
  for (const Factored& one : matrices) {
    const GradientMatrix& matrix = one.matrix;
    const int64_t columns = matrix.columns();
    const size_t right = own_right_.size();
    own_right_.resize(right + rank_ * columns);
    for (int64_t row = 0; row < matrix.rows; ++row) {
      for (int64_t k = 0; k < rank_; ++k) {
        add_multiple(&own_right_[right + k * columns], left[k * matrix.rows + row],
                     array + matrix.place.begin + row * columns, columns);
      }
    }
    left += rank_ * matrix.rows;
  }
  right_.resize(own_right_.size());
  allreduce.sum(own_right_, right_);
}

}  // namespace convoy
