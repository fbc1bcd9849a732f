#include "ingest/array/array_bundle.h"

#include <fmt/format.h>

#include "base/text.h"
#include "ingest/io/decompress.h"

namespace convoy {
namespace {

/// The name may be a typo, or that of a field.
std::string hint_for_unknown_array(const std::string& name, const std::vector<BundledArray>& arrays) {
  std::vector<std::string> names;
  std::string hint = "name one of those";
  for (const BundledArray& array : arrays) {
    if (array.purpose == ArrayPurpose::Internal) continue;
    names.push_back(array.name);
    if (array.problem)
      hint = fmt::format("name one of those. As for {}; {}", array.problem->what(), array.problem->hint());
    if (array.is_table())
      hint =
          "name one of those; to take the targets from a field, give the file again as --label-file or --regress-file";
  }
  const std::optional<std::string> closest = closest_word(name, names);
  return closest ? fmt::format("did you mean {}?", in_quotes(*closest)) : hint;
}

}  // namespace

const ArrayHeader& BundledArray::header_for(std::optional<int64_t> samples) const {
  return turned && header.shape[0] != samples && turned->shape[0] == samples ? *turned : header;
}

const BundledArray* ArrayBundle::find(std::string_view array_name) const {
  if (array_name.starts_with('/')) array_name.remove_prefix(1);
  const auto found = index_of_.find(array_name);
  return found == index_of_.end() ? nullptr : &arrays_[found->second];
}

std::string ArrayBundle::listing() const {
  std::vector<std::string> items;
  for (const BundledArray& array : arrays_) {
    if (array.purpose == ArrayPurpose::Internal) continue;
    items.push_back(fmt::format("{} {}{}", array.name, array.problem ? "(unreadable)" : shape_text(array.header.shape),
                                array.is_table() ? " of records" : ""));
  }
  return items.empty() ? "no arrays" : list_text(items);
}

const BundledArray& ArrayBundle::at(const std::string& array_name) const {
  const BundledArray* array = find(array_name);
  if (array == nullptr) {
    throw usage_error(fmt::format("{} has no array {}; it has {}", name(), in_quotes(array_name), listing()),
                      hint_for_unknown_array(array_name, arrays_));
  }
  if (array->problem) throw Error(*array->problem);
  return *array;
}

ArrayReader ArrayBundle::open(const std::string& array_name, const Path& scratch,
                              std::optional<int64_t> samples) const {
  const BundledArray& array = at(array_name);
  return open(array, array.header_for(samples), scratch);
}

ArrayReader ArrayBundle::open(const BundledArray& array, const ArrayHeader& header, const Path& scratch) const {
  if (!array.columns.empty()) {
    throw Error(fmt::format("{} is a pandas table, and a plain array is needed here", place_of(array.name)),
                "save its values as an array of their own");
  }
  // HDF5 stores nothing for values that were never written, so a small file can promise any amount.
  auto bytes = static_cast<double>(header.is_record() ? header.record_bytes : size_of(header.dtype));
  for (const int64_t size : header.shape) bytes *= static_cast<double>(size);
  if (const ExpansionLimit limit; !limit.allows(bytes, file_.size())) {
    throw Error(fmt::format("{} has the shape {} in a file of {}, and the limit is {} the file's size",
                            place_of(array.name), shape_text(header.shape), bytes_text(file_.size()), limit.text()),
                "check that its values were written; if they were, save it without compression");
  }
  return {header, open_values(array, header), scratch};
}

std::string ArrayBundle::place_of(const std::string& array_name) const {
  return fmt::format("{}, array {}", name(), in_quotes(array_name));
}

void ArrayBundle::add(BundledArray array) {
  if (std::ssize(arrays_) == kMaxBundleEntries) {
    throw Error(fmt::format("{} has over {} arrays, which is the limit", name(), count_text(kMaxBundleEntries)),
                "stack the samples into one array");
  }
  index_of_.emplace(array.name, arrays_.size());
  arrays_.push_back(std::move(array));
}

std::unique_ptr<ArrayBundle> open_bundle(Format format, Inputs& inputs, size_t input) {
  return (format == Format::Npz ? open_npz : open_hdf5)(inputs.open_seekable(input));
}

}  // namespace convoy
