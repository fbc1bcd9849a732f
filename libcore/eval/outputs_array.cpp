#include "eval/outputs_array.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "data/format/npy_header.h"
#include "eval/scorer.h"

namespace convoy {

OutputsArray::OutputsArray(const Dataset& data, const Shape& output, Path path)
    : has_windows_(data.patch_grid().has_value()), shape_(output), path_(std::move(path)), cores_(data) {
  const std::vector<Extent> extents = has_windows_ ? data.extents() : std::vector<Extent>();
  if (std::ranges::adjacent_find(extents, std::not_equal_to()) != extents.end()) {
    throw Error(fmt::format("the samples of {} have mixed sizes, so their outputs make no array", data.name()),
                "use --predictions DIR for a file for each sample, or shard each size by itself");
  }
  const InputForm& input = data.schema().input();
  has_tokens_ = input.is_text() && output.size() == 2 && output[1] == input.shape[0];
  if (!extents.empty()) shape_ = with_extent(output, extents[0]);
  shape_.insert(shape_.begin(), data.stored_samples());
}

void OutputsArray::add(const Batch& batch, int64_t index, const Answer& answer) {
  const Patch patch = has_windows_ ? batch.patches[index] : Patch::of({1, 1, std::ssize(answer.outputs) / shape_[1]});
  if (shape_.size() == 2) return cores_.add(batch, index, patch, std::as_bytes(answer.outputs));
  Bytes planes = core_planes(answer.outputs, patch);
  if (has_tokens_) {
    // What a network gives for padding means nothing, and differs between devices.
    const int64_t length = shape_[2];
    const int64_t tokens = token_count(batch, index, length);
    for (int64_t plane = 0; plane < shape_[1]; ++plane)
      std::fill_n(planes.begin() + 4 * (plane * length + tokens), 4 * (length - tokens), std::byte{0});
  }
  cores_.add(batch, index, patch, planes);
}

void OutputsArray::gather(Communicator& ranks) {
  Bytes record;
  cores_.gather(ranks, [&](const CoreHead& head, ByteView values) {
    if (!stitcher_)
      stitcher_.emplace(is_stream(path_) ? Path() : std::filesystem::absolute(path_).parent_path(), shape_[1]);
    const std::optional<Range> place = stitcher_->add(head, values);
    if (!place) return;
    record.clear();
    append_keyed_line(record, head.source, text_of(bytes_of_value(*place)));
    places_.add(record);
  });
}

void OutputsArray::finish() {
  constexpr size_t kBufferedArrayBytes = size_t{1} << 20;
  OutputFile file(path_);
  Bytes waiting;
  append(waiting, bytes_of(npy_header(DType::F32, shape_)));
  places_.drain([&](ByteView places) {
    for (size_t at = 0; at < places.size(); at += sizeof(Range)) {
      stitcher_.value().copy(load<Range>(&places[at]), [&](ByteView bytes) {
        append(waiting, bytes);
        if (waiting.size() >= kBufferedArrayBytes) file.write(std::exchange(waiting, {}));
      });
    }
  });
  file.write(waiting);
  file.commit();
}

}  // namespace convoy
