#include "onnx/import/input_matching.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/function_ref.h"
#include "base/io/console.h"
#include "base/text.h"

namespace convoy {
namespace {

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// Whether reshaping `data` to `sample` would mix up its values. An image of another size, or anything with its axes
/// swapped, can have as many values as the model takes.
bool would_scramble(const Shape& data, const Shape& sample) {
  const Shape given = without_ones(data);
  const Shape needed = without_ones(sample);
  if (given == needed || given.size() < 2 || needed.size() < 2) return false;
  return sample.size() >= 3 || std::ranges::is_permutation(given, needed);
}

/// Whether `input` takes the data as it is, or once that is resized or cut into patches.
bool takes_plainly(const OnnxInput& input, const InputEncoding& data, bool has_patches) {
  const Shape given = data.network_shape();
  const Shape sample = oriented_for(input, given).sample;
  if (sample.size() != given.size()) return false;
  if (data.form.kind == InputKind::Image) return true;
  const auto fits = [](int64_t own, int64_t other) { return own == 0 || other == 0 || own == other; };
  return has_patches ? fits(sample[0], given[0]) : std::ranges::equal(sample, given, fits);
}

/// Gives each unmatched input of the file the one unmatched input of the data that `fits` it, while there is such.
void match_by_shape(std::vector<int32_t>& matches, size_t offered, FunctionRef<bool(size_t, size_t)> fits) {
  for (size_t round = 0; round < matches.size(); ++round) {
    for (size_t i = 0; i < matches.size(); ++i) {
      std::vector<int32_t> fitting;
      for (int32_t field = 0; matches[i] < 0 && field < static_cast<int32_t>(offered); ++field) {
        if (std::ranges::count(matches, field) == 0 && fits(i, field)) fitting.push_back(field);
      }
      if (fitting.size() == 1) matches[i] = fitting[0];
    }
  }
}

Error unmatched_inputs(const OnnxFile& file, const Preprocessing& data) {
  std::vector<std::string> own;
  for (const OnnxInput& input : file.inputs())
    own.push_back(fmt::format("{} {}", in_quotes(input.name), open_shape_text(input.sample)));
  std::vector<std::string> given;
  for (const InputEncoding& input : data.inputs)
    given.push_back(fmt::format("{} {}", in_quotes(input.form.name), open_shape_text(input.network_shape())));
  return Error(fmt::format("{} takes {}, but the data has {}, and neither names nor shapes pair them", file.name(),
                           fmt::join(own, " and "), fmt::join(given, " and ")),
               "shard each input with --array, and export the network with those names as its input_names");
}

}  // namespace

OnnxInput oriented_for(OnnxInput input, const Shape& data) {
  Shape& sample = input.sample;
  if (input.has_channels_last || sample.size() != 2 || data.size() != 2 || sample[1] != data[0]) return input;
  const bool fits_unswapped = sample[0] == data[0] || (sample[0] == 0 && data[1] == data[0]);
  if (fits_unswapped && !input.seems_items_first) return input;
  std::swap(sample[0], sample[1]);
  input.has_channels_last = true;
  return input;
}

std::optional<Shape> sample_for(const OnnxInput& input, const Shape& data, bool takes_extent) {
  Shape sample = input.sample;
  if (takes_extent && sample.size() == data.size()) std::fill(sample.begin() + 1, sample.end(), 0);
  // An array of [channels, length] is stored as an image of one channel.
  const bool lines_up = data.size() == sample.size() || (data.size() == sample.size() + 1 && data[0] == 1);
  for (size_t axis = 0; axis < sample.size() && lines_up; ++axis) {
    if (sample[axis] == 0) sample[axis] = data[axis + data.size() - sample.size()];
  }
  if (std::ranges::count(sample, 0) == 1) {
    const auto open = std::ranges::find(sample, 0);
    *open = 1;
    *open = element_count(data) / element_count(sample);
  }
  if (element_count(sample) != element_count(data) || would_scramble(data, sample)) return std::nullopt;
  return sample;
}

std::vector<NamedShape> match_onnx_inputs(const OnnxFile& file, const Preprocessing& data) {
  if (data.input().form.is_text()) {
    throw Error(
        fmt::format("the data is text, and {} is not as export-onnx wrote it, so it has no tokenizer", file.name()),
        "give the model's Hugging Face folder as --model DIR");
  }
  const std::vector<OnnxInput>& inputs = file.inputs();
  const auto feed = [&](size_t i, const InputEncoding& given) {
    return NamedShape{given.form.name, oriented_for(inputs[i], given.network_shape()).sample};
  };
  if (inputs.size() == 1 && data.inputs.size() == 1) return {feed(0, data.input())};
  std::vector<std::string> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), &OnnxInput::name);
  std::vector<std::string> offered;
  for (const InputEncoding& input : data.inputs) offered.push_back(input.form.name);

  const std::vector<int32_t> by_name = match_distinct_names(names, offered);
  std::vector<int32_t> matches = by_name;
  match_by_shape(matches, offered.size(), [&](size_t i, size_t field) {
    return takes_plainly(inputs[i], data.inputs[field], data.takes_patches(data.inputs[field]));
  });
  match_by_shape(matches, offered.size(), [&](size_t i, size_t field) {
    const Shape given = data.inputs[field].network_shape();
    return element_count(given) > 0 && sample_for(oriented_for(inputs[i], given), given, false);
  });
  if (std::ranges::count(matches, -1) > 0) throw unmatched_inputs(file, data);
  std::vector<NamedShape> feeds;
  for (size_t i = 0; i < names.size(); ++i) {
    if (by_name[i] < 0) {
      note(fmt::format("the input {} of {} takes the data's {}, which has its shape", in_quotes(names[i]), file.name(),
                       in_quotes(offered[matches[i]])));
    }
    feeds.push_back(feed(i, data.inputs[matches[i]]));
  }
  return feeds;
}

}  // namespace convoy
