#include "device/cpu/conv/padded_images.h"

#include <algorithm>

#include "device/cpu/simd/loops.h"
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

ConstValues PaddedImages::pad(ConstValues images, int64_t samples, std::byte* scratch) const {
  if (!is_copied()) return images;
  const Values padded(scratch, images.is_bf16() && !is_widened);
  const int64_t height = before[0] + image[1] + after[0];
  const int64_t length = image[2] * image[0];
  const int64_t stride = line();
  parallel_for({0, samples * height}, stride, [&](Range rows) {
    int64_t done = rows.begin * stride;
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      const int64_t row = i % height - before[0];
      if (row < 0 || row >= image[1]) continue;
      const int64_t start = i * stride + before[1] * image[0];
      clear(padded + done, start - done);
      convert(images + (i / height * image[1] + row) * length, length, padded + start);
      done = start + length;
    }
    clear(padded + done, rows.end * stride - done);
  });
  return padded;
}

}  // namespace convoy::cpu
