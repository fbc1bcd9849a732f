#include "ingest/array/array_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "ingest/array/fortran_order.h"

namespace convoy {
namespace {

constexpr size_t kSpoolBytes = size_t{1} << 20;

Error cut_array_error(const std::string& name, const ArrayHeader& header, int64_t elements) {
  const int64_t rows = header.shape.empty() ? 1 : header.shape[0];
  const int64_t whole_rows = elements / (element_count(header.shape) / rows);
  return Error(fmt::format("{} is cut short: its header promises {}, and {}", name, shape_text(header.shape),
                           header.fortran_order ? fmt::format("it ends after {}", count_text(elements, "value"))
                                                : fmt::format("it ends in row {}", count_text(whole_rows + 1))),
               "download, copy or save it again");
}

/// Reaching the end also makes a decompressor compare its checksum.
void check_nothing_follows(InputStream& stream, const Shape& shape) {
  if (stream.peek(1).empty()) return;
  throw Error(fmt::format("{} goes on past byte {}, where its array of {} ends", stream.name(),
                          count_text(stream.position()), shape_text(shape)),
              "it is damaged, or several arrays were saved to it; save each to a file of its own");
}

InputStream reorder_through_disk(const ArrayHeader& header, InputStream values, const Path& scratch) {
  File copy = File::temporary(scratch);
  const int64_t start = values.position();
  Bytes piece;
  for (int64_t left = element_count(header.shape) * header.element_bytes(); left > 0; left -= std::ssize(piece)) {
    if (!values.read_exactly(piece, std::min<int64_t>(left, kSpoolBytes))) {
      throw cut_array_error(values.name(), header, (values.position() - start) / header.element_bytes());
    }
    copy.write(piece);
  }
  check_nothing_follows(values, header.shape);
  return {read_in_c_order(std::move(copy), header.shape, header.element_bytes()), values.name()};
}

}  // namespace

std::optional<ArrayHeader> read_array_header(InputStream& stream) {
  std::optional<ArrayHeader> header = read_npy_header(stream);
  return header ? header : read_idx_header(stream);
}

ArrayReader ArrayReader::open(InputStream stream, const Path& scratch) {
  std::optional<ArrayHeader> header = read_array_header(stream);
  if (header) return {std::move(*header), std::move(stream), scratch};
  if (stream.peek(1).empty()) throw Error(fmt::format("{} is empty", stream.name()), "download, copy or save it again");
  throw Error(
      fmt::format("{} is neither an IDX nor a .npy file: it starts with {}", stream.name(), in_quotes(stream.peek(16))),
      "save the array with numpy.save");
}

ArrayReader::ArrayReader(ArrayHeader header, InputStream values, Path scratch)
    : header_(std::move(header)), values_(std::move(values)), scratch_(std::move(scratch)) {
  try {
    total_ = element_count(header_.shape);
    element_count({total_, header_.element_bytes()});
  } catch (const Error& error) {
    throw Error(error.at(name()).what(), "it is damaged; download, copy or save it again");
  }
}

ByteView ArrayReader::read(int64_t count) {
  // Not before the first read, so that a shape which will be refused costs no copy.
  if (done_ == 0 && header_.fortran_order && header_.shape.size() > 1 && total_ > 0) {
    values_ = reorder_through_disk(header_, std::move(values_), scratch_);
  }
  const int64_t start = values_.position();
  if (!values_.read_exactly(buffer_, count * header_.element_bytes())) {
    throw cut_array_error(name(), header_, done_ + (values_.position() - start) / header_.element_bytes());
  }
  done_ += count;
  if (done_ == total_) check_nothing_follows(values_, header_.shape);
  const int64_t width = header_.unit_bytes();
  if (header_.big_endian && width > 1) {
    for (auto value = buffer_.begin(); value != buffer_.end(); value += width) std::reverse(value, value + width);
  }
  if (!header_.long_double) return buffer_;
  for (int64_t i = 0; i < count; ++i) {
    store(&buffer_[i * sizeof(double)], static_cast<double>(load<long double>(&buffer_[i * width])));
  }
  return ByteView(buffer_).first(count * sizeof(double));
}

}  // namespace convoy
