#include "ingest/targets/target_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/array/array_reader.h"
#include "ingest/array/array_roles.h"
#include "ingest/array/record_table.h"
#include "ingest/readers.h"
#include "ingest/targets/names.h"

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

/// Opens the array of a --label-file or --regress-file, which is the only input of `file`. Returns nothing for a table.
/// In an .npz or HDF5 file it takes the array that the options name, or else the only one that could be the targets of
/// `samples` samples, and throws Error if there is none or several. The reader may outlive `file`.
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

}  // namespace

TargetFiles::TargetFiles(const ShardOptions& options, Path scratch)
    : options_(options),
      paths_(options.label_files.empty() ? options.regress_files : options.label_files),
      scratch_(std::move(scratch)),
      kind_(options.label_files.empty() ? TargetKind::Numbers : TargetKind::Class),
      inputs_(options.inputs.size()) {
  if (paths_.size() > 1 && paths_.size() != inputs_) {
    throw usage_error(
        fmt::format("{} is given {} times, for {}", kind_ == TargetKind::Class ? "--label-file" : "--regress-file",
                    paths_.size(), count_text(std::ssize(options.inputs), "input")),
        "give one for each input, in order, or one for them all");
  }
  if (paths_.empty()) kind_ = TargetKind::None;
}

void TargetFiles::start_input(const std::string& name, int64_t samples) {
  if (paths_.empty()) return;
  const bool own_file = paths_.size() == inputs_;
  if (own_file || inputs_started_ == 0) open(paths_[inputs_started_], own_file ? std::optional(samples) : std::nullopt);
  ++inputs_started_;
  promised_ += samples;
  const bool is_last = own_file || inputs_started_ == inputs_;
  if (promised_ == available_ || (promised_ < available_ && !is_last)) return;
  throw Error(
      fmt::format(
          "{} has {}, but {} {}", name_, count_text(available_, kind_ == TargetKind::Class ? "label" : "target row"),
          own_file ? name + " has" : fmt::format("the inputs up to {} have", name), count_text(promised_, "sample")),
      text_ && available_ > promised_ ? "check that these files belong together, and delete any title or header lines"
                                      : "check that these files belong together");
}

std::optional<int64_t> TargetFiles::start_counted_input() {
  if (paths_.empty()) return std::nullopt;
  if (paths_.size() != inputs_)
    throw usage_error("with --coordinates, each input needs its own file of targets", "give one for each, in order");
  open(paths_[inputs_started_++], std::nullopt);
  return available_;
}

void TargetFiles::open(const Path& path, std::optional<int64_t> samples) {
  text_.reset();
  labels_.reset();
  rows_.reset();
  promised_ = 0;
  file_options_ = {.inputs = {path},
                   .encoding = options_.encoding,
                   .like = options_.like,
                   .decimal = options_.decimal,
                   .missing = options_.missing};
  if (kind_ == TargetKind::Numbers) file_options_.regress = options_.target_names;
  if (kind_ == TargetKind::Class && !options_.target_names.empty()) file_options_.label = options_.target_names[0];
  file_.emplace(file_options_, scratch_);
  name_ = file_->opener(0)().name();  // which also keeps a pipe, to be read again
  int64_t width = 0;
  if (std::optional<ArrayReader> array = open_target_array(*file_, samples)) {
    width = open_array(std::move(*array));
  } else {
    file_options_.id = options_.id;
    text_ = std::make_unique<TargetTable>(*file_, kind_, samples);
    available_ = text_->rows();
    width = text_->width();
  }
  if (kind_ == TargetKind::Class) {
    if (width > 1) note(fmt::format("{}: reading its {} columns as one-hot classes", name_, width));
  } else if (numbers_.empty()) {
    if (text_) numbers_ = text_->names();
    for (int64_t i = std::ssize(numbers_) + 1; i <= width; ++i)
      numbers_.push_back(width == 1 ? "target" : std::to_string(i));
  } else if (text_ && !text_->names().empty() && text_->names() != numbers_) {
    throw Error(fmt::format("{} has the targets {}, but {} has {}", name_, list_text(text_->names()),
                            input_name(paths_[0]), list_text(numbers_)),
                "give every file the same header");
  } else if (std::ssize(numbers_) != width) {
    throw Error(fmt::format("{} has {} for each sample, but {} has {}", name_, count_text(width, "number"),
                            input_name(paths_[0]), numbers_.size()),
                "give every sample the same targets");
  }
}

/// Returns the number of values in a row.
int64_t TargetFiles::open_array(ArrayReader array) {
  const int64_t width = target_width(array);
  available_ = array.shape()[0];
  if (kind_ == TargetKind::Class) {
    labels_ = std::make_unique<NameRows>(std::move(array), width, options_.encoding);
  } else {
    rows_ = std::make_unique<NumberRows>(std::move(array), width, true);
  }
  return width;
}

void TargetFiles::check_same_ids(FunctionRef<TableFile()> open_input) const {
  if (text_ && text_->has_ids() && paths_.size() == inputs_) text_->check_same_ids(open_input());
}

Targets TargetFiles::targets() const {
  if (kind_ != TargetKind::Class) return {kind_, numbers_};
  if (options_.like) return {kind_, spell_as_known(classes_.names(), options_.like->targets.names)};
  Targets classes{kind_, unify_case(classes_, name_)};
  warn_of_similar_names(classes.names, name_);
  return classes;
}

ByteView TargetFiles::next() {
  if (paths_.empty()) return {};
  if (kind_ == TargetKind::Numbers) return text_ ? text_->next_numbers() : rows_->next();
  label_ = add_class(classes_, text_ ? text_->next_class() : labels_->next_class(), name_);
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
