#include "graph/footprint.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace convoy {
namespace {

bool counts_its_padding(const PrefixLayer& layer) {
  const auto* average = std::get_if<AvgPool>(&layer.op);
  return window_of(layer.op)->is_padded() &&
         (std::holds_alternative<Conv>(layer.op) || (average != nullptr && average->count_padding));
}

Window without_padding(Window window) {
  window.padding = {};
  window.end_padding.reset();
  return window;
}

int64_t padded_size(const Window& window, const Shape& input, size_t axis) {
  return window.padding[axis] + input[axis + 1] + window.padding_after()[axis];
}

}  // namespace

void PixelSet::assign(std::span<const uint32_t> places, const Shape& image) {
  const auto channels = static_cast<uint32_t>(image[0]);
  const auto width = static_cast<uint32_t>(image[2]);
  pixels.clear();
  int64_t last = -1;
  for (const uint32_t place : places) {
    const uint32_t pixel = place / channels;
    if (std::exchange(last, pixel) != pixel)
      pixels.push_back({static_cast<int32_t>(pixel / width), static_cast<int32_t>(pixel % width)});
  }
}

Footprint::Axis::Axis(const Window& window, size_t axis, int64_t inputs, int64_t outputs) {
  const int64_t reach = window.reach(axis);
  const int64_t stride = window.stride[axis];
  for (int64_t input = 0; input < inputs; ++input) {
    const int64_t padded = input + window.padding[axis];
    const int64_t first = ceil_div(std::max<int64_t>(0, padded - reach + 1), stride);
    const int64_t count = std::max<int64_t>(0, std::min(outputs, padded / stride + 1) - first);
    reaches.push_back(
        {static_cast<int32_t>(first), static_cast<int32_t>(count), static_cast<int32_t>(padded - first * stride)});
    most = std::max(most, count);
  }
  for (int64_t offset = 0; offset < reach; ++offset)
    taps.push_back(offset % window.dilation[axis] == 0 ? offset / window.dilation[axis] : -1);
  for (int64_t output = 0; output < outputs; ++output)
    inside.push_back(
        ceil_div(std::max<int64_t>(0, window.covered(axis, output, inputs).size()), window.dilation[axis]));
}

Footprint::Footprint(const PrefixLayer& layer, bool background_is_zero)
    : input_(layer.input),
      padded_window_(*window_of(layer.op)),
      has_ring_(counts_its_padding(layer) && !(background_is_zero && std::holds_alternative<Conv>(layer.op))),
      window_(has_ring_ ? without_padding(padded_window_) : padded_window_),
      rows_(window_, 0, has_ring_ ? padded_size(padded_window_, input_, 0) : input_[1], layer.output[1]),
      columns_(window_, 1, has_ring_ ? padded_size(padded_window_, input_, 1) : input_[2], layer.output[2]) {}

void Footprint::add_ring(const PixelSet& input, Spread& spread) const {
  const auto top = static_cast<int32_t>(padded_window_.padding[0]);
  const auto left = static_cast<int32_t>(padded_window_.padding[1]);
  const auto width = static_cast<int32_t>(columns_.reaches.size());
  std::vector<PixelSet::Pixel>& pixels = spread.padded.pixels;
  pixels.clear();
  spread.origins.clear();
  int32_t next = 0;
  for (int32_t row = 0; row < std::ssize(rows_.reaches); ++row) {
    const auto add_padding = [&](int32_t first, int32_t end) {
      for (int32_t column = first; column < end; ++column) pixels.push_back({row, column});
      spread.origins.resize(pixels.size(), -1);
    };
    if (row < top || row >= top + input_[1]) {
      add_padding(0, width);
      continue;
    }
    add_padding(0, left);
    for (; next < input.size() && input.pixels[next].row == row - top; ++next) {
      pixels.push_back({row, input.pixels[next].column + left});
      spread.origins.push_back(next);
    }
    add_padding(left + static_cast<int32_t>(input_[2]), width);
  }
}

void Footprint::spread(const PixelSet& input, Spread& spread) const {
  if (has_ring_) add_ring(input, spread);
  const PixelSet& lit = sources(input, spread);
  spread.output.pixels.clear();
  spread.firsts.resize(lit.size() * rows_.most);
  std::vector<uint64_t> marks(ceil_div(std::ssize(columns_.inside), 64));
  std::vector<int32_t> numbers(columns_.inside.size());
  Range reaching;
  for (int32_t row = 0; row < std::ssize(rows_.inside); ++row) {
    const int64_t top = window_.start(0, row);
    while (reaching.begin < lit.size() && lit.pixels[reaching.begin].row < top) ++reaching.begin;
    while (reaching.end < lit.size() && lit.pixels[reaching.end].row < top + window_.reach(0)) ++reaching.end;
    if (!reaching.empty()) add_output_row(lit, reaching, row, spread, marks, numbers);
  }
}

/// Activates every output between a source's first and last, so that a source's outputs have consecutive indices.
void Footprint::add_output_row(const PixelSet& sources, Range reaching, int32_t row, Spread& spread,
                               std::vector<uint64_t>& marks, std::vector<int32_t>& numbers) const {
  for (int64_t source = reaching.begin; source < reaching.end; ++source) {
    const Reach across = columns_.reaches[sources.pixels[source].column];
    for (int32_t first = across.first, end = first + across.count; first < end; first = (first | 63) + 1) {
      const int32_t count = std::min(end, (first | 63) + 1) - first;
      marks[first / 64] |= ~uint64_t{0} >> (64 - count) << (first % 64);
    }
  }
  for (int32_t word = 0; word < std::ssize(marks); ++word) {
    for (uint64_t bits = std::exchange(marks[word], 0); bits != 0; bits &= bits - 1) {
      const int32_t column = 64 * word + std::countr_zero(bits);
      numbers[column] = static_cast<int32_t>(spread.output.size());
      spread.output.pixels.push_back({row, column});
    }
  }
  for (int64_t source = reaching.begin; source < reaching.end; ++source) {
    const PixelSet::Pixel pixel = sources.pixels[source];
    const Reach across = columns_.reaches[pixel.column];
    if (across.count > 0)
      spread.firsts[source * rows_.most + row - rows_.reaches[pixel.row].first] = numbers[across.first];
  }
}

}  // namespace convoy
