#include "ingest/array/array_bundle.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "ingest/decompress.h"

namespace convoy {

const BundledArray* ArrayBundle::find(std::string_view array_name) const {
  if (array_name.starts_with('/')) array_name.remove_prefix(1);
  const auto found = std::ranges::find(arrays_, array_name, &BundledArray::name);
  return found == arrays_.end() ? nullptr : &*found;
}

std::string ArrayBundle::listing() const {
  std::vector<std::string> items;
  for (const BundledArray& array : arrays_) {
    items.push_back(fmt::format("{} {}", array.name, array.problem ? "(unreadable)" : shape_text(array.header.shape)));
  }
  return items.empty() ? "no arrays" : list_text(items);
}

ArrayReader ArrayBundle::open(const std::string& array_name, const Path& scratch) const {
  const BundledArray* array = find(array_name);
  if (array == nullptr) {
    std::vector<std::string> names;
    for (const BundledArray& each : arrays_) names.push_back(each.name);
    const std::optional<std::string> closest = closest_word(array_name, names);
    throw usage_error(fmt::format("{} has no array {}; it has {}", name(), in_quotes(array_name), listing()),
                      closest ? fmt::format("did you mean {}?", in_quotes(*closest)) : "name one of those");
  }
  if (array->problem) throw Error(*array->problem);

  // HDF5 stores nothing for values that were never written, so a small file can promise any amount.
  auto bytes = static_cast<double>(size_of(array->header.dtype));
  for (const int64_t size : array->header.shape) bytes *= static_cast<double>(size);
  const ExpansionLimit limit;
  if (bytes > static_cast<double>(limit.free_bytes + limit.ratio * file_.size())) {
    throw Error(fmt::format("{} has the shape {} in a file of {}, and the limit is {} plus {} times the file's size",
                            place_of(array->name), shape_text(array->header.shape), bytes_text(file_.size()),
                            bytes_text(limit.free_bytes), count_text(limit.ratio)),
                "check that its values were written; if they were, save it without compression");
  }
  return {array->header, open_values(*array), scratch};
}

std::string ArrayBundle::place_of(const std::string& array_name) const {
  return fmt::format("{}, array {}", name(), in_quotes(array_name));
}

void ArrayBundle::add(BundledArray array) {
  if (std::ssize(arrays_) == kMaxBundleEntries) {
    throw Error(fmt::format("{} has over {} arrays, which is the limit", name(), count_text(kMaxBundleEntries)),
                "stack the samples into one array");
  }
  arrays_.push_back(std::move(array));
}

}  // namespace convoy
