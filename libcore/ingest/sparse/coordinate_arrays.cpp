#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "ingest/sparse/coordinate_source.h"
#include "ingest/sparse/number_stream.h"

namespace convoy {
namespace {

constexpr const char* kCoordinateArraysHint =
    "save an array [entries, 4] of event, row, column and value, with the channel second if there are several; or one "
    "array with each of those names";

/// One array with a row for each entry, or one for each coordinate.
class CoordinateArrays final : public CoordinateSource {
 public:
  CoordinateArrays(std::vector<NumberStream> streams, bool has_channel)
      : streams_(std::move(streams)), has_channel_(has_channel), entries_(streams_[0].shape()[0]) {}

  std::string origin_text(int64_t origin) const override { return fmt::format("entry {}", count_text(origin)); }

  bool next(CoordinateLine& line) override {
    if (done_ == entries_) return false;
    line.origin = ++done_;
    size_t stream = 0;
    for (const Coordinate each : {kEvent, kChannel, kRow, kColumn, kValue})
      line.numbers.at(each) = each == kChannel && !has_channel_ ? 0 : streams_[stream++ % streams_.size()].next();
    return true;
  }

 private:
  std::vector<NumberStream> streams_;
  bool has_channel_;
  int64_t entries_;
  int64_t done_ = 0;
};

bool has_channels(const ShardOptions& options) { return options.coordinates.value()[0] > 1; }

bool is_coordinate_shape(const Shape& shape, const ShardOptions& options) {
  return shape.size() == 2 && shape[1] == (has_channels(options) ? 5 : 4);
}

/// Opens the arrays that are named after the coordinates. Empty unless the bundle has them all.
std::vector<NumberStream> named_streams(const ArrayBundle& bundle, const ShardOptions& options, const Path& scratch) {
  std::vector<NumberStream> streams;
  for (const Coordinate each : {kEvent, kChannel, kRow, kColumn, kValue}) {
    if (each == kChannel && !has_channels(options)) continue;
    const auto name = std::ranges::find_if(
        names_of(each), [&](const std::string& one) { return one != options.label && bundle.find(one) != nullptr; });
    if (name == names_of(each).end()) return {};
    const NumberStream& stream = streams.emplace_back(bundle.open(*name, scratch));
    if (stream.shape().size() != 1 || stream.shape() != streams[0].shape())
      throw Error(fmt::format("{} has the shape {}, and the events {}", stream.name(), shape_text(stream.shape()),
                              shape_text(streams[0].shape())),
                  "give each array a value for each entry");
  }
  for (const std::string& name : names_of(kChannel)) {
    const BundledArray* array = bundle.find(name);
    if (!has_channels(options) && name != options.label && array != nullptr &&
        array->header.shape == streams[0].shape())
      throw Error(fmt::format("{} has the array {}, but --coordinates has one channel", bundle.name(), in_quotes(name)),
                  "give their number, as in 3x3600x3600");
  }
  return streams;
}

}  // namespace

std::unique_ptr<CoordinateSource> open_coordinate_array(ArrayReader array, const ShardOptions& options) {
  if (!is_coordinate_shape(array.shape(), options))
    throw Error(
        fmt::format("{} has the shape {}, so it is no coordinate list", array.name(), shape_text(array.shape())),
        kCoordinateArraysHint);
  std::vector<NumberStream> streams;
  streams.emplace_back(std::move(array));
  return std::make_unique<CoordinateArrays>(std::move(streams), has_channels(options));
}

std::unique_ptr<CoordinateSource> open_coordinate_bundle(const ArrayBundle& bundle, const ShardOptions& options,
                                                         const Path& scratch) {
  if (!options.arrays.empty()) return open_coordinate_array(bundle.open(options.arrays[0], scratch), options);
  if (std::vector<NumberStream> streams = named_streams(bundle, options, scratch); !streams.empty())
    return std::make_unique<CoordinateArrays>(std::move(streams), has_channels(options));
  std::vector<std::string> fitting;
  for (const BundledArray& array : bundle.arrays()) {
    if (!array.problem && is_coordinate_shape(array.header.shape, options)) fitting.push_back(array.name);
  }
  if (fitting.size() == 1) return open_coordinate_array(bundle.open(fitting[0], scratch), options);
  throw Error(fmt::format("{} has {} coordinate list; it has {}", bundle.name(),
                          fitting.empty() ? "no" : "more than one", bundle.listing()),
              fitting.empty() ? kCoordinateArraysHint : "say which with --array");
}

}  // namespace convoy
