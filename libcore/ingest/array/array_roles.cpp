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

/// The arrays that the `lists` given to `option` name.
std::vector<std::string> listed_arrays(const ArrayBundle& bundle, const std::vector<std::string>& lists,
                                       std::string_view option) {
  std::vector<std::string> arrays;
  for (const std::string& list : lists) {
    for (const std::string_view name :
         bundle.find(list) != nullptr ? std::vector<std::string_view>{list} : split(list, ',')) {
      arrays.push_back(bundled_name(bundle, trim(name)));
      if (std::ranges::count(arrays, arrays.back()) > 1)
        throw usage_error(fmt::format("{} names {} twice", option, in_quotes(name)), "name each array once");
    }
  }
  return arrays;
}

/// The arrays that hold the columns named in `numbers`. Empty unless the bundle has them all.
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
  if (roles.weight.empty() && options.weight_files.empty() && bundle.find(like.settings.weight_name) != nullptr)
    roles.weight = like.settings.weight_name;
  if (options.names_targets()) return;
  const std::vector<std::string> arrays = arrays_of_numbers(bundle, target_columns_of(like));
  if (like.targets.kind == TargetKind::Class && bundle.find(like.settings.label_name) != nullptr)
    roles.label = like.settings.label_name;
  if (like.targets.kind == TargetKind::Labels) roles.labels = arrays;
  if (like.targets.kind == TargetKind::Numbers) roles.regress = arrays;
}

std::vector<std::string> input_names_of(const Schema& schema) {
  std::vector<std::string> names;
  for (const InputForm& form : schema.inputs) names.push_back(form.name);
  return names;
}

/// Puts the arrays that --array has `given` in the order of the inputs of --like. Those that lack the name of an input
/// take the places that are left.
std::vector<std::string> inputs_as_in_like(const ArrayBundle& bundle, std::vector<std::string> given,
                                           const Schema& like) {
  const std::vector<std::string> wanted = input_names_of(like);
  if (!given.empty() && given.size() != wanted.size()) {
    throw usage_error(fmt::format("--array names {}, but --like has {}", count_text(std::ssize(given), "input"),
                                  wanted.size() == 1 ? "one" : list_text(wanted)),
                      wanted.size() == 1 ? "name one array" : "leave out --array, or name an array for each input");
  }
  const bool takes_all = given.empty();
  std::vector<std::string> others = given;
  std::erase_if(others, [&](const std::string& name) { return std::ranges::count(wanted, name) > 0; });
  std::vector<std::string> arrays = wanted;
  auto other = others.begin();
  for (std::string& name : arrays) {
    if (!takes_all && std::ranges::count(given, name) == 0) {
      if (wanted.size() > 1) note(fmt::format("{} is the input {}", bundle.place_of(*other), in_quotes(name)));
      name = *other++;
    } else if (bundle.find(name) == nullptr) {
      throw Error(fmt::format("{} lacks the input {}, which --like has; it has {}", bundle.name(), in_quotes(name),
                              bundle.listing()),
                  fmt::format("add that array, or give an --array for each of {}, in that order", list_text(wanted)));
    }
  }
  return arrays;
}

/// Throws a usage Error for too many inputs, for one that has another role, or for a --layout that applies to none.
void check_input_roles(const ArrayBundle& bundle, const ArrayRoles& roles, const ShardOptions& options) {
  if (roles.inputs.size() > kMaxInputs) {
    throw usage_error(fmt::format("--array names {} inputs, and the limit is {}", roles.inputs.size(), kMaxInputs),
                      "stack some into one array");
  }
  if (!roles.weight.empty() && std::ranges::count(roles.inputs, roles.weight) > 0) {
    throw usage_error(fmt::format("the array {} is given to both --array and --weight", in_quotes(roles.weight)),
                      "give it one role");
  }
  for (const std::string& target : roles.targets()) {
    if (std::ranges::count(roles.inputs, target) == 0) continue;
    throw usage_error(fmt::format("the array {} is both an input and a target", in_quotes(target)), kTargetAsInputHint);
  }
  for (const auto& [name, layout] : options.named_layouts) {
    if (std::ranges::count(roles.inputs, bundled_name(bundle, name)) > 0) continue;
    throw usage_error(fmt::format("--layout names {}, which is not an input", in_quotes(name)),
                      fmt::format("name one of {}; targets follow the first input's layout", list_text(roles.inputs)));
  }
  if (!options.layout) return;
  for (size_t input = 0; input < roles.inputs.size(); ++input) {
    if (clues_of_input(bundle, roles, input, options).layout == options.layout) return;
  }
  throw usage_error(fmt::format("--layout {} applies to none of the inputs {}; the file has {}",
                                kLayoutNames.name(*options.layout), list_text(roles.inputs), bundle.listing()),
                    "give a layout with a letter for each axis");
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
    return array->problem ||
           !could_hold_samples(array->header_for(samples).shape, clues_of_only_input(options), samples);
  });
  if (left.size() == 1) return left[0]->name;
  if (left.empty()) {
    throw Error(fmt::format("{} has no array that could be the samples; it has {}", bundle.name(), bundle.listing()),
                "samples are numbers with a row for each label; name an array with --array to see why it does not fit");
  }
  throw usage_error(
      fmt::format("{} has several arrays that could be the samples; it has {}", bundle.name(), bundle.listing()),
      fmt::format("say which, as in --array {}, or repeat --array for several inputs", printable(left[0]->name)));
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
                            in_quotes(roles.inputs[0]), count_text(geometry.samples, "sample")),
                fmt::format("name arrays that belong together; it has {}", bundle.listing()));
  }
  return target_width(array);
}

}  // namespace

std::vector<std::string> ArrayRoles::targets() const {
  if (!label.empty()) return {label};
  return labels.empty() ? regress : labels;
}

std::vector<std::string> ArrayRoles::companions() const {
  std::vector<std::string> names = targets();
  for (const std::string& name : {weight, id, group}) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

ArrayRoles named_array_roles(const ArrayBundle& bundle, const ShardOptions& options) {
  ArrayRoles roles{.inputs = listed_arrays(bundle, options.arrays, "--array"),
                   .label = bundled_name(bundle, options.label),
                   .labels = listed_arrays(bundle, options.labels, "--labels"),
                   .regress = listed_arrays(bundle, options.regress, "--regress"),
                   .weight = bundled_name(bundle, options.weight),
                   .id = bundled_name(bundle, options.id),
                   .group = bundled_name(bundle, options.group)};
  if (options.like) take_roles_from_like(bundle, options, roles);
  return roles;
}

ArrayRoles assign_array_roles(const ArrayBundle& bundle, const ShardOptions& options) {
  ArrayRoles roles = named_array_roles(bundle, options);
  if (options.like && (options.like->inputs.size() > 1 || !roles.inputs.empty()))
    roles.inputs = inputs_as_in_like(bundle, roles.inputs, *options.like);
  if (roles.inputs.empty()) {
    const std::vector<std::string> taken = roles.companions();
    roles.inputs = {only_array_of_samples(bundle, options, taken)};
    if (bundle.arrays().size() > taken.size() + 1)
      note(fmt::format("{}: the samples are {}, of {}", bundle.name(), in_quotes(roles.inputs[0]), bundle.listing()));
  }
  check_input_roles(bundle, roles, options);
  return roles;
}

void check_takes_one_array(const std::string& file, const ShardOptions& options) {
  if (options.like && options.like->inputs.size() > 1) {
    throw Error(
        fmt::format("{} is one array, but --like has the inputs {}", file, list_text(input_names_of(*options.like))),
        "save an array of each of those names in one .npz or HDF5 file");
  }
  if (!options.named_layouts.empty())
    throw usage_error(fmt::format("{} is one array, without a name", file), "give --layout just the axes");
}

LayoutClues clues_of_input(const ArrayBundle& bundle, const ArrayRoles& roles, size_t input,
                           const ShardOptions& options) {
  const std::string& array = roles.inputs[input];
  LayoutClues clues{options.layout, options.like ? &options.like->inputs[input] : nullptr};
  if (roles.inputs.size() > 1) {
    clues.option += printable(array) + '=';
    if (clues.layout && kLayoutNames.name(*clues.layout).size() != bundle.at(array).header.shape.size())
      clues.layout.reset();
  }
  for (const auto& [name, layout] : options.named_layouts) {
    if (bundled_name(bundle, name) == array) clues.layout = layout;
  }
  return clues;
}

const ArrayHeader& header_of_input(const ArrayBundle& bundle, const ArrayRoles& roles, size_t input,
                                   const ShardOptions& options) {
  const BundledArray& array = bundle.at(roles.inputs[input]);
  if (!array.turned) return array.header;
  const LayoutClues clues = clues_of_input(bundle, roles, input, options);
  // The letters of a layout name the axes in MATLAB's own order.
  if (clues.layout) return array.header.fortran_order ? array.header : *array.turned;
  const auto fits = [&](const ArrayHeader& header) {
    return could_hold_samples(header.shape, clues, std::nullopt) &&
           std::ranges::all_of(roles.companions(), [&](const std::string& name) {
             const Shape& shape = bundle.at(name).header_for(header.shape[0]).shape;
             return !shape.empty() && shape[0] == header.shape[0];
           });
  };
  return !fits(array.header) && fits(*array.turned) ? *array.turned : array.header;
}

void add_column_names(const std::string& array, int64_t width, std::vector<std::string>& names) {
  if (width == 1) names.push_back(array.empty() ? "target" : array);
  for (int64_t i = 1; i <= width && width > 1; ++i)
    names.push_back(fmt::format("{}{}{}", array, array.empty() ? "" : ".", i));
}

CompanionArrays::CompanionArrays(const ArrayBundle& bundle, const ArrayRoles& roles, const ArrayGeometry& geometry,
                                 const Inputs& inputs) {
  const std::string& encoding = inputs.options().encoding;
  const auto open = [&](const std::string& name) {
    ArrayReader array = bundle.open(name, inputs.scratch(), geometry.samples);
    const int64_t width = companion_width(array, bundle, roles, geometry);
    return std::pair(std::move(array), width);
  };
  for (const auto& [name, rows] : {std::pair(roles.label, &classes_), {roles.id, &ids_}, {roles.group, &groups_}}) {
    if (name.empty()) continue;
    auto [array, width] = open(name);
    if (rows == &classes_ && width > 1)
      note(fmt::format("{}: reading its {} columns as one-hot classes", array.name(), width));
    rows->emplace(std::move(array), width, encoding);
  }
  if (classes_) columns_ = {TargetKind::Class, {roles.label}};
  if (!roles.weight.empty()) {
    weights_.emplace(bundle.open(roles.weight, inputs.scratch(), geometry.samples));
    open(roles.weight);  // checks the number of rows
  }
  for (const std::string& name : roles.regress) {
    auto [array, width] = open(name);
    columns_.kind = TargetKind::Numbers;
    add_column_names(name, width, columns_.names);
    numbers_.emplace_back(std::move(array), width, true);
  }
  if (roles.labels.empty()) return;
  columns_.kind = TargetKind::Labels;
  for (const std::string& name : roles.labels) add_column_names(name, open(name).second, columns_.names);
  labels_.emplace(columns_.names, encoding);
  for (const std::string& name : roles.labels) {
    auto [array, width] = open(name);
    labels_->add(std::move(array), width);
  }
}

void CompanionArrays::read(Sample& sample, NameIndex& classes, std::optional<LabelIndex>& labels,
                           FirstSampleError& faults) {
  target_.clear();
  if (classes_)
    faults.attempt([&] { append_value(target_, add_class(classes, classes_->next_class(), classes_->name())); });
  for (NumberRows& rows : numbers_) faults.attempt([&] { append(target_, rows.next()); });
  if (!target_.empty()) sample.target = target_;
  if (weights_) faults.attempt([&] { sample.weight = weights_->next(); });
  if (ids_) faults.attempt([&] { sample.id = id_ = ids_->next_id(); });
  if (groups_) faults.attempt([&] { group_ = normalize_name(groups_->next_id()); });
  if (labels_) faults.attempt([&] { sample.target = labels.value().target(labels_->next()); });
}

}  // namespace convoy
