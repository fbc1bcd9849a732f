#include "ingest/targets/target_files.h"

#include <fmt/format.h>

#include <utility>

#include "base/io/console.h"
#include "base/text.h"

namespace convoy {
namespace {

TargetKind kind_in_files(const ShardOptions& options) {
  if (options.label_files.empty()) return options.regress_files.empty() ? TargetKind::None : TargetKind::Numbers;
  const bool is_like_labels = options.like && options.like->targets.kind == TargetKind::Labels;
  return options.files_have_labels || is_like_labels ? TargetKind::Labels : TargetKind::Class;
}

ShardOptions naming_of_targets(const ShardOptions& options) {
  ShardOptions naming{.like = options.like};
  if (options.files_have_labels) {
    naming.labels = options.target_names;
  } else if (options.label_files.empty()) {
    naming.regress = options.target_names;
  } else if (!options.target_names.empty()) {
    naming.label = options.target_names[0];
  }
  return naming;
}

}  // namespace

TargetFiles::TargetFiles(const ShardOptions& options, Path scratch)
    : options_(options),
      files_(options, options.label_files.empty() ? options.regress_files : options.label_files,
             options.label_files.empty() ? "--regress-file" : "--label-file", naming_of_targets(options), scratch),
      weights_(options, std::move(scratch)),
      kind_(kind_in_files(options)) {}

void TargetFiles::start_input(const std::string& name, int64_t samples) {
  if (files_.has_next_file()) open_rows(samples);
  if (!files_.empty())
    files_.start_input(name, samples, available_, kind_ == TargetKind::Class ? "label" : "target row");
  weights_.start_input(name, samples);
}

std::optional<int64_t> TargetFiles::start_counted_input(const std::string& name) {
  if (files_.empty()) return std::nullopt;
  if (!files_.is_one_for_each())
    throw usage_error("with --coordinates, each input needs its own file of targets", "give one for each, in order");
  open_rows(std::nullopt);
  files_.start_input(name, available_, available_, "target");
  weights_.start_input(name, available_);
  return available_;
}

ArrayReader* TargetFiles::peek_array(int64_t samples) {
  if (!files_.is_one_for_each()) return nullptr;
  open_next(samples);
  return peeked_ ? &*peeked_ : nullptr;
}

ArrayReader TargetFiles::take_array(const std::string& name, int64_t samples) {
  is_peeked_ = false;
  files_.start_input(name, samples, samples, "target");
  weights_.start_input(name, samples);
  return std::exchange(peeked_, std::nullopt).value();
}

void TargetFiles::open_next(std::optional<int64_t> samples) {
  if (std::exchange(is_peeked_, true)) return;
  has_rows_ = false;
  text_.reset();
  class_rows_.reset();
  label_rows_.reset();
  number_rows_.reset();
  peeked_ = files_.open_next(samples);
}

void TargetFiles::open_rows(std::optional<int64_t> samples) {
  open_next(samples);
  is_peeked_ = false;
  std::optional<ArrayReader> array = std::exchange(peeked_, std::nullopt);
  array ? open_array(std::move(*array)) : open_table(samples);
  has_rows_ = true;
}

void TargetFiles::open_array(ArrayReader array) {
  const int64_t width = target_width(array);
  available_ = array.shape()[0];
  const bool may_be_labels = is_first_file_ && kind_ == TargetKind::Class && width > 1;
  std::vector<std::string> columns =
      settle_columns({}, width, may_be_labels && tally_flags(array, width).shows_labels());
  if (kind_ == TargetKind::Class) {
    class_rows_ = std::make_unique<NameRows>(std::move(array), width, options_.encoding);
  } else if (kind_ == TargetKind::Labels) {
    label_rows_ = std::make_unique<LabelRows>(std::move(columns), options_.encoding);
    label_rows_->add(std::move(array), width);
  } else {
    number_rows_ = std::make_unique<NumberRows>(std::move(array), width, true);
  }
}

void TargetFiles::open_table(std::optional<int64_t> samples) {
  text_ = files_.open_as_table(kind_, samples);
  available_ = text_->rows();
  const bool may_be_labels = is_first_file_ && kind_ == TargetKind::Class && text_->width() > 1;
  settle_columns(text_->names(), text_->width(), may_be_labels && text_->tally_flags().shows_labels());
}

/// The first file sets the kind of the targets and the names of their columns, which this returns. `names` is empty if
/// the open file has none.
std::vector<std::string> TargetFiles::settle_columns(std::vector<std::string> names, int64_t width, bool shows_labels) {
  const std::string& name = files_.name();
  if (shows_labels) {
    kind_ = TargetKind::Labels;
    note(
        fmt::format("{}: its {} columns of 0 and 1 are not one-hot, so a sample may have several labels", name, width));
  }
  const bool is_first = std::exchange(is_first_file_, false);
  if (kind_ == TargetKind::Class) {
    if (width > 1) note(fmt::format("{}: reading its {} columns as one-hot classes", name, width));
  } else if (is_first) {
    columns_ = names.empty() ? unnamed_columns(width) : std::move(names);
    if (kind_ == TargetKind::Labels) labels_.emplace(columns_, options_);
  } else if (!names.empty() && names != columns_) {
    throw Error(fmt::format("{} has the targets {}, but {} has {}", name, list_text(names), files_.first_name(),
                            list_text(columns_)),
                "give every file the same header");
  } else if (std::ssize(columns_) != width) {
    throw Error(fmt::format("{} has {} for each sample, but {} has {}", name, count_text(width, "number"),
                            files_.first_name(), columns_.size()),
                "give every sample the same targets");
  }
  return columns_;
}

/// Labels are named by --labels or --like if that gives enough names, and otherwise from 0 as one-hot classes are.
std::vector<std::string> TargetFiles::unnamed_columns(int64_t width) const {
  std::vector<std::string> names;
  if (kind_ == TargetKind::Labels) {
    for (const std::string& list : options_.target_names) {
      for (const std::string_view name : split(list, ',')) names.emplace_back(trim(name));
    }
    if (std::ssize(names) != width && options_.like) names = target_columns_of(*options_.like);
    if (std::ssize(names) == width) return names;
    names.clear();
  }
  for (int64_t i = 0; i < width; ++i)
    names.push_back(width == 1 ? "target" : std::to_string(kind_ == TargetKind::Labels ? i : i + 1));
  return names;
}

void TargetFiles::check_same_ids(FunctionRef<TableFile()> open_input) const {
  if (text_ && text_->has_ids() && files_.is_one_for_each()) text_->check_same_ids(open_input());
  weights_.check_same_ids(open_input);
}

void TargetFiles::describe(Schema& schema) const {
  if (labels_) {
    labels_->describe(schema);
  } else if (kind_ == TargetKind::Numbers) {
    schema.targets = {kind_, columns_};
  } else if (kind_ == TargetKind::Class && options_.like) {
    schema.targets = {kind_, spell_as_known(classes_.names(), options_.like->targets.names)};
  } else if (kind_ == TargetKind::Class) {
    schema.targets = {kind_, unify_case(classes_, files_.name())};
    warn_of_similar_names(schema.targets.names, files_.name());
  }
}

ByteView TargetFiles::next_target() {
  if (kind_ == TargetKind::Numbers) return text_ ? text_->next_numbers() : number_rows_->next();
  if (labels_) return labels_->target(text_ ? text_->next_labels(columns_) : label_rows_->next());
  label_ = add_class(classes_, text_ ? text_->next_class() : class_rows_->next_class(), files_.name());
  classes_.count(label_);
  return bytes_of_value(label_);
}

int32_t add_class(NameIndex& classes, std::string_view name, const std::string& file) {
  const int32_t label = classes.add(name);
  if (label < kMaxTargets) return label;
  throw Error(fmt::format("{} has over {} classes, which is the limit", file, count_text(kMaxTargets)),
              "to predict a number, use --regress or --regress-file");
}

}  // namespace convoy
