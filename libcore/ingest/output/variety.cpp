#include "ingest/output/variety.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"
#include "data/format/listed_array.h"
#include "ingest/output/hash_index.h"

namespace convoy {
namespace {

/// A limit on the distinct values of all columns together, which bounds the memory used to count them.
constexpr size_t kMostFewValues = size_t{1} << 16;

/// The elements that an input stores, in rising order of their indices. The other elements are zero.
class StoredElements {
 public:
  static constexpr int64_t kEnd = INT64_MAX;

  /// Sparse rows are laid out as listed arrays of floats.
  StoredElements(ByteView input, DType dtype, bool is_list)
      : list_{input, dtype},
        is_list_(is_list),
        width_(size_of(dtype)),
        size_(is_list ? list_.size() : std::ssize(input) / width_),
        values_(is_list ? list_.values() : input.data()) {}

  int64_t next_place() const { return next_ == size_ ? kEnd : is_list_ ? list_.place(next_) : next_; }

  /// The bits of the element at index `place`, which must not be past next_place().
  uint64_t take(int64_t place) {
    if (place != next_place()) return 0;
    const std::byte* value = values_ + width_ * next_++;
    switch (width_) {
      case 1: return load<uint8_t>(value);
      case 2: return load<uint16_t>(value);
      case 4: return load<uint32_t>(value);
      default: return load<uint64_t>(value);
    }
  }

 private:
  ListedArray list_;
  bool is_list_;
  int64_t width_;
  int64_t size_;
  const std::byte* values_;
  int64_t next_ = 0;
};

/// Files of one plain colour look the same once they are resized, whatever their sizes and formats.
bool have_one_plain_colour(ByteView image, ByteView other) {
  const auto first = load<ImageSummary>(image.data()).channels;
  const auto second = load<ImageSummary>(other.data()).channels;
  return std::ranges::equal(first, second, [](const ImageSummary::Channel& left, const ImageSummary::Channel& right) {
    return left.min == left.max && right.min == left.min && right.max == left.min;
  });
}

}  // namespace

void require_different_inputs(const Shuffler& samples, const Schema& schema, const std::string& name, bool only_warn) {
  if (schema.targets.kind == TargetKind::None || schema.inputs.size() > 1 || samples.samples() < 2) return;
  const bool is_image = schema.input().kind == InputKind::Image;
  std::optional<Bytes> first;
  const bool are_alike = samples.all_of([&](const Sample& sample) {
    if (!first) first.emplace(sample.inputs[0].begin(), sample.inputs[0].end());
    return text_of(sample.inputs[0]) == text_of(*first) ||
           (is_image && have_one_plain_colour(sample.inputs[0], *first));
  });
  if (!are_alike) return;
  const std::string finding = fmt::format("{}: the inputs of all {} are alike, so there is nothing to learn from", name,
                                          count_text(samples.samples(), "sample"));
  if (only_warn) {
    warn(finding);
    return;
  }
  throw Error(finding, is_image
                           ? "check that the images are not blank, or copies of one file"
                           : "check that the columns or the array that tell the samples apart are among the inputs");
}

std::optional<int64_t> few_combinations(const Shuffler& samples, const Schema& schema) {
  if (schema.inputs.size() > 1 ||
      is_one_of(schema.input().kind, InputKind::Image, InputKind::Raster, InputKind::Tokens))
    return std::nullopt;
  const ArrayStorage storage(schema.input());
  const auto elements_of = [&](ByteView input) {
    return StoredElements(input, schema.input().dtype,
                          schema.input().kind == InputKind::Sparse || storage.is_list(input));
  };
  // Only what differs from the first sample is recorded, so a wide input costs no memory.
  std::optional<Bytes> first;
  HashIndex other_values;
  std::map<int64_t, int64_t> values_at;
  int64_t combinations = 1;
  const bool are_few = samples.all_of([&](const Sample& sample) {
    if (!first) first.emplace(sample.inputs[0].begin(), sample.inputs[0].end());
    StoredElements usual = elements_of(*first);
    StoredElements own = elements_of(sample.inputs[0]);
    while (true) {
      const int64_t place = std::min(usual.next_place(), own.next_place());
      if (place == StoredElements::kEnd) return true;
      const uint64_t value = own.take(place);
      const size_t known = other_values.size();
      if (value == usual.take(place) || other_values.add(RandomKey(value).bits(place)) < known) continue;
      int64_t& values = values_at.try_emplace(place, 1).first->second;
      combinations += combinations / values++;
      if (2 * combinations >= samples.samples() || known == kMostFewValues) return false;
    }
  });
  return are_few ? std::optional(combinations) : std::nullopt;
}

}  // namespace convoy
