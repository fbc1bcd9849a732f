#include "ingest/targets/target_array.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/array/array_roles.h"
#include "ingest/array/record_table.h"
#include "ingest/readers.h"

namespace convoy {
namespace {

constexpr size_t kTargetStartBytes = size_t{1} << 16;

std::string only_array_of_targets(const ArrayBundle& bundle, std::optional<int64_t> samples) {
  std::vector<const BundledArray*> left;
  for (const BundledArray& array : bundle.arrays()) {
    if (array.purpose == ArrayPurpose::Data) left.push_back(&array);
  }
  if (left.size() == 1) return left[0]->name;  // if it does not fit, reading it will say why
  std::erase_if(left, [&](const BundledArray* array) {
    const Shape& shape = array->header_for(samples).shape;
    return array->problem || shape.empty() || (samples && shape[0] != *samples) ||
           std::count_if(shape.begin() + 1, shape.end(), [](int64_t size) { return size != 1; }) > 1;
  });
  if (left.size() != 1) {
    throw usage_error(fmt::format("{} has {} that could be the targets; it has {}", bundle.name(),
                                  left.empty() ? "no array" : "several arrays", bundle.listing()),
                      "name one, with --label beside --label-file, or --regress beside --regress-file");
  }
  note(fmt::format("{}: the targets are {}, of {}", bundle.name(), in_quotes(left[0]->name), bundle.listing()));
  return left[0]->name;
}

}  // namespace

std::optional<ArrayReader> open_target_array(Inputs& file, std::optional<int64_t> samples) {
  if (!may_hold_raw_arrays(file.peek(0, kTargetStartBytes))) return std::nullopt;
  const Format format = detect_format(file);
  if (format != Format::Npy && format != Format::Idx && !is_bundle(format)) return std::nullopt;
  if (!is_bundle(format)) return holds_records(format, file) ? std::nullopt : std::optional(ArrayReader::open(file, 0));

  std::shared_ptr<const ArrayBundle> bundle = open_bundle(format, file, 0);
  if (holds_records(*bundle, file.options())) return std::nullopt;
  const ArrayRoles roles = named_array_roles(*bundle, file.options());
  const std::vector<std::string> names = roles.label.empty() ? roles.regress : std::vector{roles.label};
  if (names.size() > 1) {
    throw usage_error(fmt::format("only one array of {} can be the targets", bundle->name()),
                      "name one, or stack them into an array of [samples, values]");
  }
  ArrayReader array =
      bundle->open(names.empty() ? only_array_of_targets(*bundle, samples) : names[0], file.scratch(), samples);
  array.keep_alive(std::move(bundle));
  return array;
}

}  // namespace convoy
