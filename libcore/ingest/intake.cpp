#include "ingest/intake.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/output/variety.h"
#include "ingest/readers.h"

namespace convoy {
namespace {

constexpr int64_t kSamplesPerTick = 64;
constexpr int64_t kMostListedSkips = 1000;

/// All of a sample's inputs: the only one, or else a copy of them in `joined`.
ByteView all_inputs(const Sample& sample, Bytes& joined) {
  if (sample.input_count() <= 1) return sample.inputs[0];
  joined.clear();
  for (const ByteView input : sample.inputs) append(joined, input);
  return joined;
}

}  // namespace

Intake::Intake(Inputs& inputs)
    : options_(inputs.options()),
      tiles_(inputs.tiles()),
      samples_(options_.no_shuffle ? std::nullopt : std::optional(RandomKey(options_.seed).with("shard")),
               inputs.scratch()) {
  if (!options_.split.empty()) copies_.emplace(inputs.scratch());
  progress_.emplace("reading", 0);
  const Format format = detect_format(inputs);
  schema_ = read_samples(format, inputs, *this);
  progress_.reset();
  if (samples_.samples() == 0) {
    throw Error(fmt::format("{} holds no {}samples", inputs.name(0), skipped_ > 0 ? "readable " : ""),
                "check that it is the file you meant");
  }
  if (skipped_ > 0)
    warn(
        fmt::format("skipped {} of {}", count_text(skipped_, "bad sample"), count_text(skipped_ + samples_.samples())));
  // The same samples give the same bytes, whatever their file was called.
  if (schema_.sources.size() == 1) schema_.sources[0].name.clear();
  if (has_classes()) sort_classes();
  if (stored_kind_ == TargetKind::Labels) sort_labels(inputs.name(0));
  if (schema_.targets.is_mask()) {
    if (schema_.targets.names.empty())
      throw Error(fmt::format("{}: every pixel of the masks is ignored", inputs.name(0)), "check --ignore-label");
    sort_class_names(schema_.targets.names);
    schema_.settings.ignored_label = options_.ignore_label;
  } else if (options_.ignore_label && !options_.like) {
    throw usage_error(
        fmt::format("--ignore-label applies to masks, and the samples have {}", schema_.targets.describe()),
        "leave it out; an array of masks must have the extent of the samples");
  }
  if (!schema_.settings.weight_name.empty() || !options_.weight_files.empty()) schema_.has_weights = true;
  if (schema_.has_weights && !has_weight_)
    throw Error(fmt::format("{}: every sample has a weight of 0", inputs.name(0)), "check what --weight names");
  if (stored_kind_ == TargetKind::Numbers) schema_.target_dtype = choose_target_dtype();
  if (is_one_of(schema_.input().kind, InputKind::Table, InputKind::Image, InputKind::Tokens))
    schema_.settings.missing = options_.missing_lists();
  try {
    schema_.check();
  } catch (const Error& error) {
    throw error.at(inputs.name(0));
  }
  // Equal arrays get only a warning. They are stored as they came, so no misreading made them equal, and they may be
  // one part of a larger data set.
  require_different_inputs(samples_, schema_, inputs.name(0),
                           is_one_of(schema_.input().kind, InputKind::Array, InputKind::Raster, InputKind::Tokens) &&
                               format != Format::Images);
}

void Intake::add(const Sample& sample, std::string_view group) {
  const int32_t label = has_classes() ? sample.label() : 0;
  if (label >= std::ssize(class_counts_)) class_counts_.resize(label + 1);
  ++class_counts_[label];
  has_weight_ |= sample.weight > 0;
  if (stored_kind_ == TargetKind::Numbers)
    target_ranges_.resize(sample.target.size() / sizeof(double), {HUGE_VAL, -HUGE_VAL});
  for (int64_t i = 0; i < std::ssize(target_ranges_); ++i) {
    const double number = load_number(sample.target, DType::F64, i);
    target_ranges_[i] = {std::min(target_ranges_[i].first, number), std::max(target_ranges_[i].second, number)};
  }
  Sample grouped = sample;
  if (!options_.group.empty()) {
    grouped.group = groups_.add(group);
    ++group_counts_[{grouped.group, label}];
  }
  if (copies_) {
    copies_->add(all_inputs(sample, joined_), options_.group.empty() ? samples_.order(sample.source) : grouped.group,
                 label, class_counts_[label] - 1);
  }
  samples_.add(grouped);
  if (samples_.samples() % kSamplesPerTick == 0) progress_->advance(kSamplesPerTick);
}

void Intake::reject(const Error& problem) {
  if (!options_.skip_bad) {
    throw Error(problem.what(),
                problem.hint() + (problem.hint().empty() ? "" : "; or ") + "pass --skip-bad to leave out such samples");
  }
  if (++skipped_ <= kMostListedSkips) warn(fmt::format("skipped {}", problem.what()));
  if (skipped_ == kMostListedSkips) warn("further bad samples are only counted");
}

/// Sorts the classes, drops those that only skipped samples had, and merges those with the same name.
void Intake::sort_classes() {
  const std::vector<std::string> as_seen = std::exchange(schema_.targets.names, {});
  const std::vector<int64_t> seen = std::exchange(class_counts_, {});
  for (size_t i = 0; i < seen.size(); ++i) {
    if (seen[i] > 0) schema_.targets.names.push_back(as_seen.at(i));
  }
  sort_class_names(schema_.targets.names);
  std::vector<std::string>& names = schema_.targets.names;
  names.erase(std::unique(names.begin(), names.end()), names.end());
  sorted_label_ = match_names(as_seen, schema_.targets.names);
  class_counts_.resize(schema_.targets.names.size());
  for (size_t i = 0; i < seen.size(); ++i) {
    if (seen[i] > 0) class_counts_[sorted_label_[i]] += seen[i];
  }
}

/// Labels are matched by name, so the order in which the reader met them should not matter. Columns keep their order.
/// Labels with the same name are merged, and those without one are dropped.
void Intake::sort_labels(const std::string& input) {
  std::vector<std::string>& names = schema_.targets.names;
  const std::vector<std::string> as_seen = names;
  std::erase(names, "");
  if (names.empty()) throw Error(fmt::format("{}: no sample has a label", input), "check what --labels names");
  if (!schema_.settings.label_name.empty()) sort_class_names(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  sorted_names_ = match_names(as_seen, names);
}

DType Intake::choose_target_dtype() const {
  const auto is_blurred = [](const auto& range) { return needs_float64(range.first, range.second); };
  if (std::ranges::any_of(target_ranges_, is_blurred)) return DType::F64;
  return options_.like && options_.like->target_dtype == DType::F64 ? DType::F64 : DType::F32;
}

std::vector<GroupShare> Intake::group_shares() const {
  std::vector<GroupShare> shares;
  for (const auto& [key, samples] : group_counts_) shares.push_back({key.first, sorted_label_[key.second], samples});
  return shares;
}

void Intake::drain(FunctionRef<void(const Sample&, int32_t)> take) {
  Progress progress("writing", samples_.samples());
  int64_t taken = 0;
  std::vector<float> narrowed(target_ranges_.size());
  std::vector<int32_t> labels;
  samples_.drain([&](Sample sample) {
    const int32_t label = sorted_label_[has_classes() ? sample.label() : 0];
    if (has_classes()) {
      sample.target = bytes_of_value(label);
    } else if (stored_kind_ == TargetKind::Labels) {
      labels.clear();
      for (int64_t i = 0; i < sample.label_count(); ++i) labels.push_back(sorted_names_[sample.label(i)]);
      std::erase(labels, -1);
      std::ranges::sort(labels);
      labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
      sample.target = std::as_bytes(std::span(labels));
    } else if (stored_kind_ == TargetKind::Numbers && schema_.target_dtype == DType::F32) {
      decode_values(DType::F64, sample.target.data(), narrowed);
      sample.target = std::as_bytes(std::span(narrowed));
    }
    take(sample, label);
    if (++taken % kSamplesPerTick == 0) progress.advance(kSamplesPerTick);
  });
}

}  // namespace convoy
