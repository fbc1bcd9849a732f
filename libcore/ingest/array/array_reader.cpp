#include "ingest/array/array_reader.h"

#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "ingest/array/fortran_order.h"
#include "ingest/array/read_ahead.h"

namespace convoy {
namespace {

constexpr int64_t kSpoolBytes = int64_t{1} << 20;
constexpr int64_t kLeastBytesForThread = int64_t{4} << 20;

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

ArrayReader ArrayReader::open(Inputs& inputs, size_t input) {
  ArrayReader array = open(inputs.open(input), inputs.scratch());
  if (array.header_.fortran_order && !is_stream(inputs.path(input)) && !array.values_.is_decompressed())
    array.plain_file_ = inputs.open_seekable(input);
  return array;
}

ArrayReader::ArrayReader(ArrayHeader header, InputStream values, Path scratch)
    : header_(std::move(header)),
      values_(std::move(values)),
      scratch_(std::move(scratch)),
      first_byte_(values_.position()) {
  try {
    total_ = element_count(header_.shape);
    element_count({total_, header_.element_bytes()});
  } catch (const Error& error) {
    throw Error(error.at(name()).what(), "it is damaged; download, copy or save it again");
  }
}

std::span<std::byte> ArrayReader::read_stored(int64_t count) {
  if (!is_started_) start();
  const int64_t before = values_.position();
  if (!values_.read_exactly(buffer_, count * header_.element_bytes()))
    throw cut_error(done_ + (values_.position() - before) / header_.element_bytes());
  done_ += count;
  // Reaching the end also makes a decompressor compare its checksum.
  if (done_ == total_ && !values_.peek(1).empty()) throw excess_error();
  return buffer_;
}

ByteView ArrayReader::peek(int64_t count) {
  if (!is_started_) start();
  const ByteView ahead = bytes_of(values_.peek(count * header_.element_bytes()));
  buffer_.assign(ahead.begin(), ahead.end() - std::ssize(ahead) % header_.element_bytes());
  return make_native(header_, buffer_);
}

/// Runs at the first read, not in the constructor, so that an array whose shape is refused is never copied.
void ArrayReader::start() {
  is_started_ = true;
  if (header_.fortran_order && header_.shape.size() > 1 && total_ > 0) reorder();
  if (!reads_ahead_ || total_ * header_.element_bytes() < kLeastBytesForThread) return;
  std::string array_name = name();
  values_ = InputStream(read_on_own_thread(std::move(values_)), std::move(array_name));
}

void ArrayReader::reorder() {
  const int64_t bytes = total_ * header_.element_bytes();
  const int64_t start = plain_file_ ? first_byte_ : 0;
  File file = plain_file_ ? *std::exchange(plain_file_, std::nullopt) : File::temporary(scratch_);
  if (start == 0) {
    Bytes piece(kSpoolBytes);
    for (int64_t copied = 0; copied <= bytes && !piece.empty(); copied += std::ssize(piece)) {
      piece.resize(values_.read(piece));
      file.write(piece);
    }
  }
  const int64_t found = file.size() - start;
  if (found < bytes) throw cut_error(found / header_.element_bytes());
  if (found > bytes) throw excess_error();
  // A row must fit in memory, so one large sample is divided along its own first axis.
  Shape shape = header_.shape;
  while (shape.size() > 2 && shape[0] == 1) shape.erase(shape.begin());
  values_ = InputStream(read_in_c_order(std::move(file), start, shape, header_.element_bytes()), name());
}

Error ArrayReader::cut_error(int64_t elements) const {
  const int64_t whole_rows = elements / (total_ / (shape().empty() ? 1 : shape()[0]));
  return Error(fmt::format("{} is cut short: its header promises {}, and {}", name(), shape_text(shape()),
                           header_.fortran_order ? fmt::format("it ends after {}", count_text(elements, "value"))
                                                 : fmt::format("it ends in row {}", count_text(whole_rows + 1))),
               "download, copy or save it again");
}

Error ArrayReader::excess_error() const {
  return Error(fmt::format("{} goes on past byte {}, where its array of {} ends", name(),
                           count_text(first_byte_ + total_ * header_.element_bytes()), shape_text(shape())),
               "it is damaged, or several arrays were saved to it; save each to a file of its own");
}

}  // namespace convoy
