#include "ingest/array/array_roles.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "base/text.h"
#include "base/unicode.h"
#include "ingest/targets/target_files.h"

namespace convoy {
namespace {

/// `name` as the bundle spells it, if the bundle has such an array.
std::string bundled_name(const ArrayBundle& bundle, std::string_view name) {
  const BundledArray* array = name.empty() ? nullptr : bundle.find(name);
  return array != nullptr ? array->name : std::string(name);
}

/// The arrays that hold the regression targets named in `numbers`. Empty unless the bundle has them all.
std::vector<std::string> arrays_of_numbers(const ArrayBundle& bundle, const std::vector<std::string>& numbers) {
  std::vector<std::string> arrays;
  for (const std::string& number : numbers) {
    const BundledArray* array = bundle.find(number);
    if (array == nullptr) array = bundle.find(number.substr(0, number.rfind('.')));
    if (array == nullptr) return {};
    if (arrays.empty() || arrays.back() != array->name) arrays.push_back(array->name);
  }
  return arrays;
}

void take_roles_from_like(const ArrayBundle& bundle, const ShardOptions& options, ArrayRoles& roles) {
  const Schema& like = *options.like;
  if (roles.id.empty() && bundle.find(like.settings.id_name) != nullptr) roles.id = like.settings.id_name;
  if (!roles.label.empty() || !roles.regress.empty() || !options.label_files.empty() ||
      !options.regress_files.empty()) {
    return;
  }
  if (like.targets.kind == TargetKind::Class && bundle.find(like.settings.label_name) != nullptr)
    roles.label = like.settings.label_name;
  if (like.targets.kind == TargetKind::Numbers) roles.regress = arrays_of_numbers(bundle, like.targets.names);
}

std::string only_array_of_samples(const ArrayBundle& bundle, const ShardOptions& options,
                                  const std::vector<std::string>& taken) {
  std::optional<int64_t> samples;
  for (const std::string& name : taken) {
    const Shape& shape = bundle.at(name).header.shape;
    if (!samples && !shape.empty()) samples = shape[0];
  }
  std::vector<const BundledArray*> left;
  for (const BundledArray& array : bundle.arrays()) {
    const bool may_be_samples =
        array.problem || (array.header.is_number() && !array.is_table() && !array.header.shape.empty());
    if (may_be_samples && array.purpose == ArrayPurpose::Data && std::ranges::count(taken, array.name) == 0)
      left.push_back(&array);
  }
  // A list of numbers beside a larger array is a label or a weight.
  const auto is_list = [](const BundledArray* array) { return !array->problem && array->header.shape.size() == 1; };
  if (!std::ranges::all_of(left, is_list)) std::erase_if(left, is_list);
  if (left.size() == 1) return left[0]->name;  // if it does not fit, reading it will say why

  std::erase_if(left, [&](const BundledArray* array) {
    return array->problem || !could_hold_samples(array->header_for(samples).shape, options, samples);
  });
  if (left.size() == 1) return left[0]->name;
  if (left.empty()) {
    throw Error(fmt::format("{} has no array that could be the samples; it has {}", bundle.name(), bundle.listing()),
                "samples are numbers with a row for each label; name an array with --array to see why it does not fit");
  }
  throw usage_error(
      fmt::format("{} has several arrays that could be the samples; it has {}", bundle.name(), bundle.listing()),
      fmt::format("say which, as in --array {}", printable(left[0]->name)));
}

/// The number of values that a companion array has for each sample.
int64_t companion_width(const ArrayReader& array, const ArrayBundle& bundle, const ArrayRoles& roles,
                        const ArrayGeometry& geometry) {
  if (!geometry.has_sample_axis && array.shape().size() <= 1) {
    const int64_t values = element_count(array.shape());
    if (values == 1 || (values > 1 && values <= kMaxTargets && array.header().is_number())) return values;
  }
  if (array.shape().empty() || array.shape()[0] != geometry.samples) {
    throw Error(fmt::format("{} has the shape {}, but {} has {}", array.name(), shape_text(array.shape()),
                            in_quotes(roles.samples), count_text(geometry.samples, "sample")),
                fmt::format("name arrays that belong together; it has {}", bundle.listing()));
  }
  return target_width(array);
}

}  // namespace

std::vector<std::string> ArrayRoles::companions() const {
  std::vector<std::string> names = regress;
  for (const std::string& name : {label, id, group}) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

ArrayRoles named_array_roles(const ArrayBundle& bundle, const ShardOptions& options) {
  ArrayRoles roles{.samples = bundled_name(bundle, options.array),
                   .label = bundled_name(bundle, options.label),
                   .id = bundled_name(bundle, options.id),
                   .group = bundled_name(bundle, options.group)};
  for (const std::string& list : options.regress) {
    for (const std::string_view name :
         bundle.find(list) != nullptr ? std::vector<std::string_view>{list} : split(list, ',')) {
      roles.regress.push_back(bundled_name(bundle, trim(name)));
      if (std::ranges::count(roles.regress, roles.regress.back()) > 1) {
        throw usage_error(fmt::format("--regress names {} twice", in_quotes(name)), "name each array once");
      }
    }
  }
  if (options.like) take_roles_from_like(bundle, options, roles);
  return roles;
}

ArrayRoles assign_array_roles(const ArrayBundle& bundle, const ShardOptions& options) {
  ArrayRoles roles = named_array_roles(bundle, options);
  if (!roles.samples.empty()) return roles;
  const std::vector<std::string> taken = roles.companions();
  roles.samples = only_array_of_samples(bundle, options, taken);
  if (bundle.arrays().size() > taken.size() + 1) {
    note(fmt::format("{}: the samples are {}, of {}", bundle.name(), in_quotes(roles.samples), bundle.listing()));
  }
  return roles;
}

const ArrayHeader& header_of_samples(const ArrayBundle& bundle, const ArrayRoles& roles, const ShardOptions& options) {
  const BundledArray& array = bundle.at(roles.samples);
  if (!array.turned) return array.header;
  // The letters of a layout name the axes in MATLAB's own order.
  if (options.layout) return array.header.fortran_order ? array.header : *array.turned;
  const auto fits = [&](const ArrayHeader& header) {
    return could_hold_samples(header.shape, options, std::nullopt) &&
           std::ranges::all_of(roles.companions(), [&](const std::string& name) {
             const Shape& shape = bundle.at(name).header_for(header.shape[0]).shape;
             return !shape.empty() && shape[0] == header.shape[0];
           });
  };
  return !fits(array.header) && fits(*array.turned) ? *array.turned : array.header;
}

CompanionArrays::CompanionArrays(const ArrayBundle& bundle, const ArrayRoles& roles, const ArrayGeometry& geometry,
                                 const Inputs& inputs) {
  for (const auto& [name, rows] : {std::pair(roles.label, &labels_), {roles.id, &ids_}, {roles.group, &groups_}}) {
    if (name.empty()) continue;
    ArrayReader array = bundle.open(name, inputs.scratch(), geometry.samples);
    const int64_t width = companion_width(array, bundle, roles, geometry);
    if (rows == &labels_ && width > 1) {
      note(fmt::format("{}: reading its {} columns as one-hot classes", array.name(), width));
    }
    rows->emplace(std::move(array), width, inputs.options().encoding);
  }
  for (const std::string& name : roles.regress) {
    ArrayReader array = bundle.open(name, inputs.scratch(), geometry.samples);
    const int64_t width = companion_width(array, bundle, roles, geometry);
    for (int64_t i = 1; i <= width; ++i) number_names_.push_back(width == 1 ? name : fmt::format("{}.{}", name, i));
    numbers_.emplace_back(std::move(array), width, true);
  }
}

void CompanionArrays::advance(NameIndex& classes, FirstSampleError& faults) {
  target_.clear();
  if (labels_)
    faults.attempt([&] { append_value(target_, add_class(classes, labels_->next_class(), labels_->name())); });
  for (NumberRows& rows : numbers_) faults.attempt([&] { append(target_, rows.next()); });
  if (ids_) faults.attempt([&] { id_ = ids_->next_id(); });
  if (groups_) faults.attempt([&] { group_ = normalize_name(groups_->next_id()); });
}

}  // namespace convoy
