#include "device/cpu/simd/gathering.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/gathering.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

using Taps = std::span<const WeightedTap>;

HWY_INLINE Taps taps_at(const AxisTaps& table, int64_t place) {
  return {table.taps.data() + table.starts[place], table.taps.data() + table.starts[place + 1]};
}

/// The taps of one voxel of the result.
struct VoxelTaps {
  Taps slices;
  Taps rows;
  Taps columns;
  int64_t height;  ///< The source's, as is `width`.
  int64_t width;
  int64_t place;  ///< The result's voxel, within its sample.

  bool empty() const { return slices.empty() || rows.empty() || columns.empty(); }
  int64_t first() const { return (slices[0].source * height + rows[0].source) * width + columns[0].source; }

  /// Calls `visit(source voxel, weight)`.
  template <typename Visit>
  HWY_INLINE void for_each(const Visit& visit) const {
    for (const WeightedTap slice : slices) {
      for (const WeightedTap row : rows) {
        const int64_t line = (slice.source * height + row.source) * width;
        for (const WeightedTap column : columns) visit(line + column.source, slice.weight * row.weight * column.weight);
      }
    }
  }
};

/// Calls `body(lanes, taps, source offset, result offset)` for each vector of channels of each voxel of the job. The
/// source offset is that of those channels in the sample's first voxel.
template <typename Body>
HWY_INLINE void for_each_voxel(const Gathering& job, const Body& body) {
  const auto& [depth, height, width] = job.taps;
  const int64_t channels = job.channels;
  const int64_t columns = width.places();
  const int64_t lines = depth.places() * height.places();
  for (int64_t line = job.lines.begin; line < job.lines.end; ++line) {
    const int64_t in = line / lines * depth.sources * height.sources * width.sources * channels;
    VoxelTaps taps{taps_at(depth, line % lines / height.places()),
                   taps_at(height, line % height.places()),
                   {},
                   height.sources,
                   width.sources,
                   line % lines * columns};
    for (int64_t column = 0; column < columns; ++column, ++taps.place) {
      taps.columns = taps_at(width, column);
      const int64_t out = (line * columns + column) * channels;
      for_lanes(0, channels, [&](auto lanes, int64_t i) HWY_ATTR { body(lanes, taps, in + i, out + i); });
    }
  }
}

HWY_INLINE Words voxel_index(int64_t voxel) { return hn::Set(WordTag(), static_cast<int32_t>(voxel)); }

}  // namespace

void gather_weighted_sums(const Gathering& job) {
  const int64_t channels = job.channels;
  with_type(job.source, [&]<typename Value>(Value) HWY_ATTR {
    const Value* source = job.source.as<Value>();
    Value* result = job.result.as<Value>();
    for_each_voxel(job, [=](auto lanes, const VoxelTaps& taps, int64_t in, int64_t out) HWY_ATTR {
      Vector sum = zeros();
      taps.for_each([&](int64_t voxel, float weight) HWY_ATTR {
        sum = hn::MulAdd(splat(weight), load(lanes, source + in + voxel * channels), sum);
      });
      store(lanes, sum, result + out);
    });
  });
}

void gather_maxima(const Gathering& job, int32_t* record) {
  const int64_t channels = job.channels;
  with_type(job.source, [&]<typename Value>(Value) HWY_ATTR {
    const Value* source = job.source.as<Value>();
    Value* result = job.result.as<Value>();
    for_each_voxel(job, [=](auto lanes, const VoxelTaps& taps, int64_t in, int64_t out) HWY_ATTR {
      Vector best = splat(taps.empty() ? 0 : -HUGE_VALF);
      Words winners = voxel_index(taps.empty() ? -1 : taps.first());
      taps.for_each([&](int64_t voxel, float /*weight*/) HWY_ATTR {
        const Vector value = load(lanes, source + in + voxel * channels);
        const auto wins = hn::Or(value > best, hn::IsNaN(value));
        best = hn::IfThenElse(wins, value, best);
        winners = hn::IfThenElse(hn::RebindMask(WordTag(), wins), voxel_index(voxel), winners);
      });
      store(lanes, best, result + out);
      if (record != nullptr) store_lanes(lanes, winners, record + out);
    });
  });
}

void gather_recorded(const Gathering& job, const int32_t* record) {
  const int64_t channels = job.channels;
  with_type(job.source, [&]<typename Value>(Value) HWY_ATTR {
    const Value* source = job.source.as<Value>();
    Value* result = job.result.as<Value>();
    for_each_voxel(job, [=](auto lanes, const VoxelTaps& taps, int64_t in, int64_t out) HWY_ATTR {
      Vector sum = zeros();
      taps.for_each([&](int64_t voxel, float /*weight*/) HWY_ATTR {
        const int64_t at = in + voxel * channels;
        const auto won = hn::RebindMask(Tag(), load_lanes(lanes, record + at) == voxel_index(taps.place));
        sum += hn::IfThenElseZero(won, load(lanes, source + at));
      });
      store(lanes, sum, result + out);
    });
  });
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(gather_weighted_sums);
HWY_EXPORT(gather_maxima);
HWY_EXPORT(gather_recorded);

void gather_weighted_sums(const Gathering& job) { HWY_DYNAMIC_DISPATCH(gather_weighted_sums)(job); }

void gather_maxima(const Gathering& job, int32_t* record) { HWY_DYNAMIC_DISPATCH(gather_maxima)(job, record); }

void gather_recorded(const Gathering& job, const int32_t* record) {
  HWY_DYNAMIC_DISPATCH(gather_recorded)(job, record);
}

}  // namespace convoy::cpu
#endif
