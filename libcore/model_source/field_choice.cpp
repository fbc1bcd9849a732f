#include "model_source/field_choice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"
#include "graph/connections.h"

namespace convoy {
namespace {

// With a U-Net's usual widths, a larger sample takes over 1.5 GB to train on.
constexpr int64_t kMostWholePixels = int64_t{1} << 20;
constexpr std::array<int64_t, 3> kUsualPatchSides{4096, 256, 64};  // of a signal, an image and a volume

/// The name of the input from which `value` comes through reshapes and padding alone, if there is one.
std::optional<std::string> input_behind(const Graph& graph, const std::vector<std::vector<ValueId>>& connections,
                                        ValueId value) {
  const size_t inputs = graph.inputs.size();
  while (value >= inputs && is_any<Reshape, Flatten, Transpose, Pad>(graph.layers[value - inputs].op))
    value = connections[value - inputs][0];
  return value < inputs ? std::optional(graph.inputs[value].name) : std::nullopt;
}

/// The number of categories that an input of indices stands for.
int64_t categories_of(const DatasetInput& data) {
  const Moments all = moments_of_all(data);
  if (all.min >= -1 && all.max < kMostCategories) return static_cast<int64_t>(std::max(all.max + 1, 1.0));
  throw Error(fmt::format("{} holds {:.15g}, but an index is from 0 to {}, or -1 for padding", data.name(),
                          all.min < -1 ? all.min : all.max, count_text(kMostCategories - 1)),
              "number the codes from 0, as numpy.unique(codes, return_inverse=True) does, alike in all your data");
}

/// Takes the scaling off the input of this name. If it `has_indices`, returns the number of their categories.
int64_t leave_unscaled(const std::string& name, bool has_indices, bool is_only, Preprocessing& fitted,
                       const Dataset& data) {
  const std::vector<size_t> fields = match_inputs(fitted, data);
  for (size_t i = 0; i < fields.size(); ++i) {
    InputEncoding& encoding = fitted.inputs[i];
    for (const size_t column : encoding.embedded) {
      if (encoding.form.columns[column].name == name) return std::ssize(encoding.form.columns[column].categories);
    }
    if (encoding.form.name != name && !is_only) continue;
    if (std::ranges::any_of(encoding.form.columns, &Column::is_categorical)) {
      throw Error(fmt::format("its input {} is a whole table", in_quotes(name)),
                  R"(name one column of categories, as in `input: "colour"`)");
    }
    const InputEncoding plain = fit_encoding(data.input(fields[i]), Normalize::None);
    encoding.normalize = plain.normalize;
    encoding.scaling = plain.scaling;
    return has_indices ? categories_of(data.input(fields[i])) : 0;
  }
  return 0;
}

Extent stated_patch(const Shape& wanted, const Shape& shape, const Dataset& data) {
  const size_t axes = shape.size() - 1;
  if (wanted.size() != 1 && wanted.size() != axes) {
    throw usage_error(fmt::format("--patch has {} sizes, but {} has {}", wanted.size(), data.name(),
                                  data.schema().input().describe()),
                      fmt::format("give one size, or {}", axes));
  }
  Shape patch = shape;
  for (size_t axis = 0; axis < axes; ++axis) patch[axis + 1] = wanted[axis % wanted.size()];
  return extent_of(patch);
}

/// Along each axis, the size that lies at this `share` of the sorted sizes.
Extent quantile_of(std::vector<Extent> extents, double share) {
  Extent found{};
  const auto place = extents.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(extents.size() - 1));
  for (size_t axis = 0; axis < 3; ++axis) {
    std::ranges::nth_element(extents, place, {}, [axis](const Extent& extent) { return extent[axis]; });
    found[axis] = (*place)[axis];
  }
  return found;
}

Extent no_larger_than(Extent extent, const Extent& limit) {
  for (size_t axis = 0; axis < 3; ++axis) extent[axis] = std::min(extent[axis], limit[axis]);
  return extent;
}

Extent patch_extent(const std::optional<Shape>& wanted, const Shape& needs, const Dataset& data) {
  const InputForm& form = data.schema().input();
  const std::vector<Extent> extents = form.has_mixed_sizes() ? data.extents() : std::vector{extent_of(form.shape)};
  if (wanted) return no_larger_than(stated_patch(*wanted, form.shape, data), quantile_of(extents, 1));
  if (needs.size() == form.shape.size() && pixels_in(extent_of(needs)) > 0) return extent_of(needs);
  if (!form.has_mixed_sizes() && pixels_in(extents[0]) <= kMostWholePixels) return extents[0];
  const Extent usual = stated_patch({kUsualPatchSides.at(form.shape.size() - 2)}, form.shape, data);
  const Shape patch = with_extent(form.shape, no_larger_than(usual, quantile_of(extents, 0.5)));
  note(fmt::format("the samples of {} {}, so the network takes patches of {}; --patch sets another size", data.name(),
                   form.has_mixed_sizes() ? "differ in size" : "are large",
                   fmt::join(std::span(patch).subspan(1), "x")));
  return extent_of(patch);
}

/// The name of each value that a table gives a network.
std::vector<std::string> table_feature_names(const InputEncoding& table) {
  std::vector<std::string> names;
  for (size_t i = 0; i < table.form.columns.size(); ++i) {
    const Column& column = table.form.columns[i];
    if (table.is_embedded(i)) continue;
    if (!column.is_categorical()) names.push_back(column.name);
    for (const std::string& category : column.categories) names.push_back(fmt::format("{}={}", column.name, category));
    for (const Cycle& cycle : table.cycles[i]) {
      for (int64_t term = 1; term <= cycle.features(); ++term)
        names.push_back(fmt::format("{}:cycle{}:{}", column.name, cycle.period, term));
    }
    if (table.has_indicator[i]) names.push_back(column.name + ":missing");
  }
  return names;
}

}  // namespace

Moments moments_of_all(const DatasetInput& data) {
  Moments all;
  for (const Moments& channel : data.statistics().moments) all.merge(channel);
  return all;
}

// Among values from 0 to 1, only those that are all 0 or 1 have the variance mean * (1 - mean).
bool is_binary(const Moments& values) {
  const double variance = values.deviation() * values.deviation();
  return values.min >= 0 && values.max <= 1 && std::abs(values.mean * (1 - values.mean) - variance) < 1e-6;
}

std::vector<std::string> offered_inputs(const Schema& schema) {
  if (schema.input().is_text()) return {kTokenIdsName, kTokenMaskName, kTokenTypesName};
  std::vector<std::string> names;
  for (const InputForm& form : schema.inputs) {
    names.push_back(form.name);
    for (const Column& column : form.columns) {
      if (column.is_categorical() && std::ranges::count(schema.inputs, column.name, &InputForm::name) == 0)
        names.push_back(column.name);
    }
  }
  return names;
}

void keep_inputs_of(const Graph& graph, Preprocessing& fitted, const Dataset& data) {
  const auto is_read = [&](const std::string& name) {
    return std::ranges::count(graph.inputs, name, &NamedShape::name) > 0;
  };
  const auto is_input = [&](const std::string& name) {
    return std::ranges::count(data.schema().inputs, name, &InputForm::name) > 0;
  };
  for (InputEncoding& encoding : fitted.inputs) {
    encoding.embedded.clear();
    for (size_t i = 0; i < encoding.form.columns.size(); ++i) {
      const Column& column = encoding.form.columns[i];
      if (column.is_categorical() && is_read(column.name) && !is_input(column.name)) encoding.embedded.push_back(i);
    }
  }
  const auto is_unread = [&](const InputEncoding& one) { return !is_read(one.form.name) && one.embedded.empty(); };
  // If it reads none, fit_graph() names the mistake.
  if (std::ranges::all_of(fitted.inputs, is_unread)) return;
  for (const InputEncoding& encoding : fitted.inputs) {
    if (is_unread(encoding))
      note(fmt::format("the network does not read the input {} of {}", in_quotes(encoding.form.name), data.name()));
  }
  std::erase_if(fitted.inputs, is_unread);
}

void fit_embeddings_and_masks(Graph& graph, Preprocessing& fitted, const Dataset& data) {
  if (data.schema().input().is_text()) return;  // see prepare_graph_for_text()
  const std::vector<std::vector<ValueId>> connections = connections_of(graph);
  const bool is_only = graph.inputs.size() == 1 && fitted.inputs.size() == 1;
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    Layer& layer = graph.layers[i];
    auto* embedding = std::get_if<Embedding>(&layer.op);
    if (embedding == nullptr && !reads_mask(layer.op)) continue;
    const ValueId source = connections[i].back();
    try {
      if (embedding != nullptr && source >= graph.inputs.size())
        throw Error("it must read one of the network's inputs", "name that input, as in `input: \"type\"`");
      const std::optional<std::string> input = input_behind(graph, connections, source);
      const int64_t categories = input ? leave_unscaled(*input, embedding != nullptr, is_only, fitted, data) : 0;
      if (embedding != nullptr && embedding->categories == 0) embedding->categories = categories;
      if (embedding != nullptr && categories > embedding->categories) {
        throw Error(fmt::format("it has {} categories, but {} has indices up to {}", count_text(embedding->categories),
                                data.name(), count_text(categories - 1)),
                    "leave `categories` out, and it follows from the data");
      }
    } catch (const Error& error) {
      throw at_layer(error, layer);
    }
  }
}

void leave_inputs_unscaled(const std::vector<UnscaledInput>& inputs, const Graph& graph, Preprocessing& fitted,
                           const Dataset& data) {
  for (const UnscaledInput& input : inputs) {
    const auto own =
        graph.inputs.size() == 1
            ? fitted.inputs.begin()
            : std::ranges::find(fitted.inputs, input.name, [](const InputEncoding& one) { return one.form.name; });
    const std::string name = in_quotes(own->form.name);
    if (std::ranges::any_of(own->form.columns, &Column::is_categorical)) {
      throw Error(fmt::format("it reads {} as indices or as a mask, but that has columns of categories", name),
                  "give it the numbers that the network was trained on, as an array");
    }
    if (own->normalize != Normalize::None) note(name + " is read as indices or as a mask, so it is not scaled");
    const int64_t categories = leave_unscaled(own->form.name, input.categories > 0, false, fitted, data);
    if (input.categories > 0 && categories > input.categories) {
      throw Error(fmt::format("its embedding has {}, but {} has indices up to {}", count_text(input.categories, "row"),
                              name, count_text(categories - 1)),
                  "number the categories as they were numbered to train the network");
    }
    const Moments values = moments_of_all(data.input(match_inputs(fitted, data)[own - fitted.inputs.begin()]));
    if (input.must_be_binary && values.count > 0 && !is_binary(values)) {
      throw Error(fmt::format("it reads {} as a mask, but that has other values than 0 and 1", name),
                  "store 1 for an item that counts and 0 for padding; a weighted mean is not supported");
    }
  }
}

void choose_patch(Preprocessing& fitted, const std::optional<Shape>& wanted, const Shape& needs, const Dataset& data) {
  const Shape& first = data.schema().input().shape;
  const Extent extent = patch_extent(wanted, needs, data);
  const std::vector<size_t> fields = match_inputs(fitted, data);
  for (size_t i = 0; i < fields.size(); ++i) {
    const Shape& own = data.input(fields[i]).form().shape;
    if (own.size() == first.size() && extent_of(own) == extent_of(first))
      fitted.inputs[i].form.shape = with_extent(fitted.inputs[i].form.shape, extent);
  }
}

void take_input_as_targets(Preprocessing& fitted) {
  const InputEncoding& input = fitted.input();
  fitted.targets = {TargetKind::Numbers, table_feature_names(input), !input.form.is_row()};
  std::vector<std::string>& names = fitted.targets.names;
  if (input.form.kind != InputKind::Table) {
    for (int64_t i = 1; i <= input.form.channels(); ++i) names.push_back(std::to_string(i));
  }
  if (names.empty() || std::ssize(names) > kMaxTargets) {
    throw usage_error(fmt::format("--target input would give {}, and from 1 to {} are allowed",
                                  fitted.targets.describe(), count_text(kMaxTargets)));
  }
  // A table's columns have units of their own, so its errors are measured on the network's scale.
  fitted.numbers = input.form.kind == InputKind::Table
                       ? Scaling{std::vector<float>(names.size(), 0), std::vector<float>(names.size(), 1)}
                       : input.scaling;
}

}  // namespace convoy
