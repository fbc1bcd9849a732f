#include "model_source/set_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"
#include "base/unicode.h"
#include "model_source/field_choice.h"
#include "model_source/item_survey.h"

namespace convoy {
namespace {

constexpr int64_t kMostItems = 65536;
/// Larger whole numbers are more often counts or codes than the indices of kinds.
constexpr double kMostKinds = 64;

void note_signal(const DatasetInput& data, const std::string& reason) {
  note(fmt::format("{} is read as a signal, since {}. If its order means nothing, add :set to --model", data.name(),
                   reason));
}

bool has_kinds(const DatasetInput& data) {
  const Moments values = moments_of_all(data);
  return !is_floating(data.form().dtype) && !is_binary(values) && values.min >= -1 && values.max < kMostKinds;
}

class SetChooser {
 public:
  SetChooser(size_t main, Preprocessing& fitted, const Dataset& data)
      : fitted_(fitted),
        length_(fitted.inputs[main].form.shape[1]),
        stored_(inputs_of_items(main, data)),
        survey_(stored_, length_),
        mask_(find_mask()),
        counts_(survey_.nonzero_items(mask_.value_or(0))) {
    if (mask_) check_mask();
  }

  /// Why the input is no set, or null.
  const char* sign_of_signal() const {
    if (!mask_ && !survey_.is_padded_at_end(counts_)) return "it has no mask, and is not padded with zeros at the end";
    if (stored_[0].form().channels() == 1) return "it has one channel";
    if (is_binary(moments_of_all(stored_[0]))) return "it holds only 0 and 1";
    return survey_.is_smooth(counts_) ? "its neighbouring values are alike" : nullptr;
  }

  FoundSet take_as_set(bool is_inherited) {
    FoundSet found;
    found.inputs.rest = fitted_.network_inputs();
    for (size_t i = 0; i < stored_.size(); ++i) {
      InputEncoding& encoding = fitted_.inputs[stored_[i].index];
      const InputForm& form = encoding.form;
      std::erase_if(found.inputs.rest, [&](const NamedShape& input) { return input.name == form.name; });
      if (i == mask_) {
        found.inputs.mask = form.name;
      } else if (i > 0 && has_one_value_each(i) && has_kinds(stored_[i])) {
        found.inputs.kinds.push_back(form.name);
      } else {
        found.inputs.features.push_back({form.name, form.shape});
        if (!is_inherited && encoding.normalize == Normalize::Auto) standardise_items(i, encoding.scaling, found.shift);
      }
    }
    if (!mask_) check_zeros_stay();
    return found;
  }

  void note_set() const {
    std::vector<std::string> others;
    for (size_t i = 1; i < stored_.size(); ++i) {
      if (i != mask_) others.push_back(stored_[i].form().name);
    }
    note(fmt::format(
        "{} is read as a set of up to {}{}. An item is padding where {}. If their order matters, add :signal to "
        "--model",
        stored_[0].name(), count_text(length_, "item"), others.empty() ? "" : ", each with its " + list_text(others),
        mask_ ? in_quotes(stored_[*mask_].form().name) + " is 0" : "all its features are 0"));
  }

 private:
  /// The main input, and then the others that have values for each of its items.
  std::vector<DatasetInput> inputs_of_items(size_t main, const Dataset& data) const {
    std::vector<DatasetInput> inputs{data.input(main)};
    for (size_t i = 0; i < fitted_.inputs.size(); ++i) {
      const InputForm& form = data.input(i).form();
      if (i != main && is_one_of(form.kind, InputKind::Array, InputKind::Raster) && form.shape.size() <= 2 &&
          form.shape.back() == length_)
        inputs.push_back(data.input(i));
    }
    return inputs;
  }

  bool has_one_value_each(size_t input) const { return element_count(stored_[input].form().shape) == length_; }

  /// An input of 0 and 1 may also be a flag of each item, so its name or its pattern must show that it is a mask.
  std::optional<size_t> find_mask() const {
    std::optional<size_t> named;
    for (size_t i = 1; i < stored_.size(); ++i) {
      if (!has_one_value_each(i) || !is_binary(moments_of_all(stored_[i]))) continue;
      if (survey_.is_padded_at_end(survey_.nonzero_items(i))) return i;
      const std::string name = fold_case(stored_[i].form().name);
      if (!named && (name.ends_with("mask") || name.ends_with("masks") || name.ends_with("present"))) named = i;
    }
    return named;
  }

  void standardise_items(size_t input, Scaling& scaling, std::vector<float>& shift) const {
    const std::vector<Moments> features = survey_.moments(input, counts_);
    const bool is_row = stored_[input].form().is_row();
    const double overall = moments_of_all(stored_[input]).deviation();
    const bool keeps_zeros = input == 0 && !mask_;
    if (is_row || keeps_zeros) scaling.offset.clear();
    for (size_t channel = 0; channel < scaling.mean.size(); ++channel) {
      const Moments& moments = features[is_row ? 0 : channel];
      // A rare feature may not vary in the survey.
      if (is_row) scaling.deviation[channel] = overall > 0 ? static_cast<float>(overall) : 1;
      if (moments.deviation() >= std::numeric_limits<float>::min())
        scaling.deviation[channel] = static_cast<float>(moments.deviation());
      scaling.mean[channel] = keeps_zeros ? 0 : static_cast<float>(moments.mean - scaling.offset_of(channel));
      if (keeps_zeros) shift.push_back(static_cast<float>(-moments.mean / scaling.deviation[channel]));
    }
  }

  void check_mask() const {
    const auto varies = [&](const std::vector<bool>& items) {
      return std::ranges::any_of(survey_.moments(0, items), [](const Moments& one) { return one.deviation() > 0; });
    };
    std::vector<bool> padding = counts_;
    padding.flip();
    if (varies(counts_) || !varies(padding)) return;
    throw Error(fmt::format("{} seems to mark the padding with 1", stored_[mask_.value()].name()),
                "store 1 for an item that counts, and 0 for padding; if it is no mask, add :signal to --model");
  }

  void check_zeros_stay() const {
    const Scaling& scaling = fitted_.inputs[stored_[0].index].scaling;
    if (scaling.offset.empty() && std::ranges::count(scaling.mean, 0) == std::ssize(scaling.mean)) return;
    throw usage_error(fmt::format("subtracting a mean from {} would hide its padding, which is 0", stored_[0].name()),
                      "leave out --mean, or shard a mask as another input");
  }

  Preprocessing& fitted_;
  int64_t length_;
  std::vector<DatasetInput> stored_;
  ItemSurvey survey_;
  std::optional<size_t> mask_;  // an index into stored_
  std::vector<bool> counts_;
};

}  // namespace

std::optional<FoundSet> choose_set(std::optional<SequenceKind> kind, size_t main, bool is_inherited,
                                   Preprocessing& fitted, const Dataset& data) {
  if (kind == SequenceKind::Signal) return std::nullopt;
  const DatasetInput input = data.input(main);
  if (const Shape& shape = input.form().shape; shape != fitted.inputs[main].form.shape || shape[1] > kMostItems) {
    if (!kind) return std::nullopt;
    throw usage_error(
        fmt::format("{} has {}, which cannot be a set", input.name(), input.form().describe()),
        fmt::format("pad all samples to one length of at most {}, and leave out --patch", count_text(kMostItems)));
  }
  SetChooser chooser(main, fitted, data);
  if (const char* reason = kind ? nullptr : chooser.sign_of_signal()) {
    note_signal(input, reason);
    return std::nullopt;
  }
  FoundSet found = chooser.take_as_set(is_inherited);
  chooser.note_set();
  return found;
}

}  // namespace convoy
