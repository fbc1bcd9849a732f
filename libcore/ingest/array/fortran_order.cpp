#include "ingest/array/fortran_order.h"

#include <algorithm>

namespace convoy {
namespace {

// Columns shorter than this are read many at a time, with the rows that are not wanted yet.
constexpr int64_t kSlabBytes = int64_t{1} << 16;

/// The file is a series of columns, each holding one place of every row.
class FortranSource final : public ByteSource {
 public:
  FortranSource(File file, const Shape& shape, int64_t element_bytes, int64_t band_bytes)
      : file_(std::move(file)),
        rows_(shape[0]),
        row_shape_(shape.begin() + 1, shape.end()),
        columns_(element_count(row_shape_)),
        element_bytes_(element_bytes),
        band_rows_(std::max<int64_t>(1, band_bytes / (columns_ * element_bytes))) {}

  size_t read_some(std::span<std::byte> buffer) override {
    if (used_ == band_.size() && next_row_ < rows_) load_band();
    const size_t count = std::min(buffer.size(), band_.size() - used_);
    std::copy_n(band_.begin() + static_cast<ptrdiff_t>(used_), count, buffer.begin());
    used_ += count;
    return count;
  }

 private:
  int64_t place_in_row(int64_t column) const {
    int64_t place = 0;
    for (const int64_t size : row_shape_) {
      place = place * size + column % size;
      column /= size;
    }
    return place;
  }

  void load_band() {
    const int64_t rows = std::min(band_rows_, rows_ - next_row_);
    const int64_t slab_columns = std::max<int64_t>(1, kSlabBytes / (rows_ * element_bytes_));
    band_.resize(rows * columns_ * element_bytes_);
    for (int64_t first = 0; first < columns_; first += slab_columns) {
      const int64_t columns = std::min(slab_columns, columns_ - first);
      const Bytes slab =
          file_.read_at((first * rows_ + next_row_) * element_bytes_, ((columns - 1) * rows_ + rows) * element_bytes_);
      for (int64_t column = 0; column < columns; ++column) {
        const int64_t place = place_in_row(first + column);
        for (int64_t row = 0; row < rows; ++row) {
          std::memcpy(&band_[(row * columns_ + place) * element_bytes_], &slab[(column * rows_ + row) * element_bytes_],
                      element_bytes_);
        }
      }
    }
    next_row_ += rows;
    used_ = 0;
  }

  File file_;
  int64_t rows_;
  Shape row_shape_;
  int64_t columns_;
  int64_t element_bytes_;
  int64_t band_rows_;
  int64_t next_row_ = 0;
  Bytes band_;
  size_t used_ = 0;
};

}  // namespace

std::unique_ptr<ByteSource> read_in_c_order(File file, const Shape& shape, int64_t element_bytes, int64_t band_bytes) {
  return std::make_unique<FortranSource>(std::move(file), shape, element_bytes, band_bytes);
}

}  // namespace convoy
