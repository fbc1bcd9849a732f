#include <algorithm>
#include <bit>
#include <utility>

#include "device/cpu/simd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/terms.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

// AVX2 has sixteen registers.
constexpr int64_t kMostSums = 12;

/// Calls `visit(index)` for each of `count` values that is not zero. It finds 64 at a time without a branch.
template <typename Visit>
HWY_INLINE void for_each_nonzero(const float* values, int64_t count, const Visit& visit) {
  for (int64_t first = 0; first < count; first += 64) {
    uint64_t bits = 0;
    for_lanes(0, std::min<int64_t>(64, count - first), [&](auto lanes, int64_t i) HWY_ATTR {
      uint64_t zero = 0;
      hn::StoreMaskBits(Tag(), load(lanes, values + first + i) == zeros(), reinterpret_cast<uint8_t*>(&zero));
      bits |= (zero ^ ((uint64_t{1} << kLanes) - 1)) << i;
    });
    for (; bits != 0; bits &= bits - 1) visit(first + std::countr_zero(bits));
  }
}

/// The sums are arguments, not an array, so that they stay in registers.
template <size_t... Index, typename... Sum>
HWY_INLINE void add_terms(std::index_sequence<Index...> /*indices*/, const TermList& list, const float* source,
                          float* destination, Sum... sums) {
  const hn::CappedTag<float, kWidestVector> tag;
  const size_t lanes = hn::Lanes(tag);
  for (const Term* term = list.begin; term != list.end; ++term) {
    const auto weight = hn::Set(tag, term->weight);
    const float* run = source + term->offset;
    ((sums = hn::MulAdd(weight, hn::LoadU(tag, run + Index * lanes), sums)), ...);
  }
  (hn::StoreU(sums, tag, destination + Index * lanes), ...);
}

template <size_t... Index>
void add_vectors(std::index_sequence<Index...> indices, std::span<const TermList> lists, const float* source,
                 float* destinations) {
  const hn::CappedTag<float, kWidestVector> tag;
  for (const TermList& list : lists) {
    float* destination = destinations + list.destination;
    if (list.begin != list.end)
      add_terms(indices, list, source, destination, hn::LoadU(tag, destination + Index * hn::Lanes(tag))...);
  }
}

template <int64_t Most>
void add_up_to(int64_t vectors, std::span<const TermList> lists, const float* source, float* destinations) {
  if (vectors == Most) return add_vectors(std::make_index_sequence<Most>(), lists, source, destinations);
  if constexpr (Most > 1) add_up_to<Most - 1>(vectors, lists, source, destinations);
}

}  // namespace

void list_by_row(const float* matrix, int64_t columns, int64_t stride, Term* terms, std::span<TermList> lists) {
  for (TermList& list : lists) {
    list.begin = terms;
    for_each_nonzero(matrix, columns, [&](int64_t column) HWY_ATTR {
      *terms++ = {static_cast<int32_t>(column * stride), matrix[column]};
    });
    list.end = terms;
    matrix += columns;
  }
}

void list_by_column(const float* matrix, std::span<const int32_t> offsets, Term* terms, std::span<TermList> lists) {
  for (size_t column = 0; column < lists.size(); ++column)
    lists[column].begin = lists[column].end = terms + column * offsets.size();
  for (const int32_t offset : offsets) {
    for_each_nonzero(matrix, std::ssize(lists), [&](int64_t column) HWY_ATTR {
      *lists[column].end++ = {offset, matrix[column]};
    });
    matrix += lists.size();
  }
}

void add_weighted_runs(std::span<const TermList> lists, const float* source, int64_t length, float* destinations) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(hn::CappedTag<float, kWidestVector>()));
  const Range vectors{0, ceil_div(length, lanes)};
  const int64_t passes = ceil_div(vectors.size(), kMostSums);
  for (int64_t pass = 0; pass < passes; ++pass) {
    const Range part = vectors.part(pass, passes);
    add_up_to<kMostSums>(part.size(), lists, source + part.begin * lanes, destinations + part.begin * lanes);
  }
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(list_by_row);
HWY_EXPORT(list_by_column);
HWY_EXPORT(add_weighted_runs);

void list_by_row(const float* matrix, int64_t columns, int64_t stride, Term* terms, std::span<TermList> lists) {
  HWY_DYNAMIC_DISPATCH(list_by_row)(matrix, columns, stride, terms, lists);
}

void list_by_column(const float* matrix, std::span<const int32_t> offsets, Term* terms, std::span<TermList> lists) {
  HWY_DYNAMIC_DISPATCH(list_by_column)(matrix, offsets, terms, lists);
}

void add_weighted_runs(std::span<const TermList> lists, const float* source, int64_t length, float* destinations) {
  HWY_DYNAMIC_DISPATCH(add_weighted_runs)(lists, source, length, destinations);
}

}  // namespace convoy::cpu
#endif
