#include "ingest/array/fortran_order.h"

#include <algorithm>

namespace convoy {
namespace {

/// Enough of a column that reading it costs more than the system call does.
constexpr int64_t kColumnPieceBytes = int64_t{1} << 15;
/// A gap this short between two pieces costs less to read than a second call does.
constexpr int64_t kShortGapBytes = 2048;
constexpr int64_t kSlabBytes = int64_t{1} << 18;
constexpr int64_t kCacheLineBytes = 64;

/// `Width` is the element's size, so that the compiler can move an element in one instruction, or 0 for other sizes.
template <int64_t Width>
void transpose_as(const std::byte* from, int64_t from_stride, int64_t rows, int64_t columns, int64_t element_bytes,
                  std::byte* to, int64_t to_stride) {
  constexpr int64_t kGroup = 8;  // rows that are read together; more would share the cache's sets at some strides
  const int64_t width = Width > 0 ? Width : element_bytes;
  const auto move_group = [&](int64_t first, auto count) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = first; row < first + count; ++row)
        std::memcpy(to + column * to_stride + row * width, from + row * from_stride + column * width, width);
    }
  };
  int64_t first = 0;
  for (; first + kGroup <= rows; first += kGroup) move_group(first, std::integral_constant<int64_t, kGroup>());
  move_group(first, rows - first);
}

/// The file is a series of columns, each with one element of every row. This reads a band of rows from all the columns,
/// and transposes it in tiles that are small enough to stay in the cache.
class FortranSource final : public PieceSource {
 public:
  FortranSource(File file, int64_t start, const Shape& shape, int64_t element_bytes, int64_t band_bytes)
      : file_(std::move(file)),
        start_(start),
        rows_(shape[0]),
        row_shape_(shape.begin() + 1, shape.end()),
        columns_(element_count(row_shape_)),
        width_(element_bytes),
        most_band_rows_(std::max<int64_t>(1, std::min(band_bytes / columns_, kColumnPieceBytes) / width_)),
        most_tile_rows_(std::max({kCacheLineBytes / width_, kSlabBytes / (columns_ * width_), int64_t{1}})) {}

 private:
  ByteView next_piece() override {
    if (next_row_ == rows_) return {};
    if (next_row_ == band_rows_.end) load_band();
    transpose_tile();
    return tile_;
  }

  void load_band() {
    band_rows_ = {next_row_, std::min(next_row_ + most_band_rows_, rows_)};
    const int64_t piece = band_rows_.size() * width_;
    const int64_t stride = rows_ * width_;
    const int64_t slab_columns = stride - piece <= kShortGapBytes ? ceil_div(kSlabBytes, stride) : 1;
    band_.resize(columns_ * piece);
    for (int64_t first = 0; first < columns_; first += slab_columns) {
      const int64_t offset = start_ + first * stride + next_row_ * width_;
      if (slab_columns == 1) {
        file_.read_at(offset, std::span(band_).subspan(first * piece, piece));
        continue;
      }
      const int64_t columns = std::min(slab_columns, columns_ - first);
      slab_.resize((columns - 1) * stride + piece);
      file_.read_at(offset, slab_);
      for (int64_t i = 0; i < columns; ++i) std::memcpy(&band_[(first + i) * piece], &slab_[i * stride], piece);
    }
  }

  /// The column in which a line starts. A line is a run of elements along the last axis.
  int64_t column_of_line(int64_t line) const {
    int64_t column = 0;
    for (size_t axis = row_shape_.size() - 1; axis-- > 0; line /= row_shape_[axis])
      column = column * row_shape_[axis] + line % row_shape_[axis];
    return column;
  }

  void transpose_tile() {
    const int64_t rows = std::min(most_tile_rows_, band_rows_.end - next_row_);
    const int64_t piece = band_rows_.size() * width_;
    const int64_t length = row_shape_.back();
    const int64_t lines = columns_ / length;
    tile_.resize(rows * columns_ * width_);
    for (int64_t line = 0; line < lines; ++line) {
      transpose_elements(&band_[column_of_line(line) * piece + (next_row_ - band_rows_.begin) * width_], lines * piece,
                         length, rows, width_, &tile_[line * length * width_], columns_ * width_);
    }
    next_row_ += rows;
  }

  File file_;
  int64_t start_;
  int64_t rows_;
  Shape row_shape_;
  int64_t columns_;
  int64_t width_;
  int64_t most_band_rows_;
  int64_t most_tile_rows_;
  int64_t next_row_ = 0;
  Range band_rows_;
  Bytes slab_;
  Bytes band_;
  Bytes tile_;
};

}  // namespace

std::unique_ptr<ByteSource> read_in_c_order(File file, int64_t start, const Shape& shape, int64_t element_bytes,
                                            int64_t band_bytes) {
  return std::make_unique<FortranSource>(std::move(file), start, shape, element_bytes, band_bytes);
}

void transpose_elements(const std::byte* from, int64_t from_stride, int64_t rows, int64_t columns,
                        int64_t element_bytes, std::byte* to, int64_t to_stride) {
  auto* transpose = transpose_as<0>;
  if (element_bytes == 1) transpose = transpose_as<1>;
  if (element_bytes == 2) transpose = transpose_as<2>;
  if (element_bytes == 4) transpose = transpose_as<4>;
  if (element_bytes == 8) transpose = transpose_as<8>;
  transpose(from, from_stride, rows, columns, element_bytes, to, to_stride);
}

}  // namespace convoy
