#include "ingest/array/pixel_rows.h"

#include <algorithm>

namespace convoy {
namespace {

constexpr int64_t kPieceValues = int64_t{1} << 21;

}  // namespace

PixelRows::PixelRows(NumberRows rows, const ArrayGeometry& geometry, Path scratch)
    : rows_(std::move(rows)),
      channels_(geometry.shape[0]),
      pixels_(geometry.pixels()),
      channels_first_(geometry.channels_first),
      scratch_(std::move(scratch)) {}

int64_t PixelRows::piece_pixels() const { return std::clamp<int64_t>(kPieceValues / channels_, 1, pixels_); }

ByteView PixelRows::read(int64_t sample, Range piece) {
  if (piece.begin == 0) rows_.skip_to(sample);
  if (!channels_first_) return rows_.next(piece.size() * channels_);
  move_channels_last(piece.size() == pixels_ ? rows_.next() : read_through_file(piece), channels_, dtype(), moved_);
  return moved_;
}

/// Returns the piece's part of each channel's plane.
ByteView PixelRows::read_through_file(Range piece) {
  if (piece.begin == 0) {
    planes_file_ = File::temporary(scratch_);
    for (int64_t left = pixels_ * channels_; left > 0; left -= kPieceValues)
      planes_file_->write(rows_.next(std::min(left, kPieceValues)));
  }
  const int64_t width = size_of(dtype());
  const int64_t run = piece.size() * width;
  planes_.resize(run * channels_);
  for (int64_t channel = 0; channel < channels_; ++channel)
    planes_file_.value().read_at((channel * pixels_ + piece.begin) * width,
                                 std::span(planes_).subspan(channel * run, run));
  return planes_;
}

}  // namespace convoy
