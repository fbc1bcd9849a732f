#include "device/cpu/conv/padded_images.h"

#include <algorithm>

#include "device/cpu/threads.h"

namespace convoy::cpu {

void PixelGrid::list(int64_t first, std::span<int32_t> offsets) const {
  int64_t sample = first / size();
  int64_t row = first / columns % rows;
  for (int64_t done = 0, column = first % columns; done < std::ssize(offsets); column = 0) {
    const int64_t count = std::min(columns - column, std::ssize(offsets) - done);
    const int64_t start = sample * sample_step + row * row_step + column * column_step;
    for (int64_t i = 0; i < count; ++i) offsets[done + i] = static_cast<int32_t>(start + i * column_step);
    done += count;
    if (++row < rows) continue;
    row = 0;
    ++sample;
  }
}

const float* PaddedImages::pad(const float* images, int64_t samples, std::byte* scratch) const {
  if (!has_border()) return images;
  auto* padded = reinterpret_cast<float*>(scratch);
  const int64_t height = before[0] + image[1] + after[0];
  const int64_t length = image[2] * image[0];
  const int64_t stride = line();
  parallel_for({0, samples * height}, stride, [&](Range rows) {
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      const int64_t row = i % height - before[0];
      float* next = padded + i * stride;
      if (row >= 0 && row < image[1]) {
        next = std::fill_n(next, before[1] * image[0], 0.0F);
        next = std::copy_n(images + (i / height * image[1] + row) * length, length, next);
      }
      std::fill(next, padded + (i + 1) * stride, 0.0F);
    }
  });
  return padded;
}

}  // namespace convoy::cpu
