#include "graph/ops/axis_taps.h"

#include <fmt/format.h>

#include <numeric>

#include "base/error.h"

namespace convoy {
namespace {

constexpr int64_t kMostAxisTaps = int64_t{1} << 28;

AxisTaps resizing_taps(const Resize& op, const Shape& input, size_t axis) {
  AxisTaps table{input[axis]};
  for (const auto [low, share] : op.sources(input, axis)) {
    table.add(low, 1 - share);
    if (share > 0) table.add(low + 1, share);
    table.end_place();
  }
  return table;
}

AxisTaps pooling_taps(const Window& line, int64_t size, bool count_padding) {
  const int64_t places = line.places(1, size);
  if (places > kMostAxisTaps / std::min(line.kernel[1], size))
    throw Error(fmt::format("a pool of {} is too wide for an axis of {}", line.describe(), size),
                "use a smaller kernel");
  AxisTaps table{size};
  for (int64_t place = 0; place < places; ++place) {
    const Range covered = line.covered(1, place, size);
    const int64_t with_padding = std::min(size + line.padding_after()[1] - line.start(1, place), line.reach(1));
    const int64_t counted = ceil_div(count_padding ? with_padding : covered.size(), line.dilation[1]);
    for (int64_t source = covered.begin; source < covered.end; source += line.dilation[1])
      table.add(source, 1 / static_cast<double>(counted));
    table.end_place();
  }
  return table;
}

AxisTaps transposed_taps(const AxisTaps& table) {
  AxisTaps turned{table.places(), std::vector<int32_t>(table.sources + 1), table.taps};
  for (const WeightedTap& tap : table.taps) ++turned.starts[tap.source + 1];
  std::partial_sum(turned.starts.begin(), turned.starts.end(), turned.starts.begin());
  std::vector<int32_t> next = turned.starts;
  for (int32_t place = 0; place < table.places(); ++place) {
    for (int32_t i = table.starts[place]; i < table.starts[place + 1]; ++i)
      turned.taps[next[table.taps[i].source]++] = {place, table.taps[i].weight};
  }
  return turned;
}

AxisTaps forward_taps(const Op& op, const Shape& input, size_t axis) {
  if (const auto* pool = std::get_if<MaxPool3d>(&op))
    return pooling_taps(pool->window.along(axis), input[axis + 1], false);
  if (const auto* pool = std::get_if<AvgPool3d>(&op))
    return pooling_taps(pool->window.along(axis), input[axis + 1], pool->count_padding);
  const size_t missing = 4 - input.size();
  return axis < missing ? single_tap() : resizing_taps(std::get<Resize>(op), input, axis + 1 - missing);
}

}  // namespace

VolumeTaps volume_taps(const Op& op, const Shape& input, Pass pass) {
  VolumeTaps tables;
  for (size_t axis = 0; axis < tables.size(); ++axis) {
    tables[axis] = forward_taps(op, input, axis);
    if (is_backward_pass(pass)) tables[axis] = transposed_taps(tables[axis]);
  }
  return tables;
}

}  // namespace convoy
