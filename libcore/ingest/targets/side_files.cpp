#include "ingest/targets/side_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/array/array_roles.h"
#include "ingest/array/record_table.h"
#include "ingest/readers.h"

namespace convoy {
namespace {

constexpr size_t kTargetStartBytes = size_t{1} << 16;

std::string only_array_of_targets(const ArrayBundle& bundle, std::optional<int64_t> samples, bool are_weights) {
  const char* role = are_weights ? "weights" : "targets";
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
    throw usage_error(fmt::format("{} has {} that could be the {}; it has {}", bundle.name(),
                                  left.empty() ? "no array" : "several arrays", role, bundle.listing()),
                      are_weights ? "name one with --weight"
                                  : "name one, with --label beside --label-file, or --regress beside --regress-file");
  }
  note(fmt::format("{}: the {} are {}, of {}", bundle.name(), role, in_quotes(left[0]->name), bundle.listing()));
  return left[0]->name;
}

/// The reader may outlive `file`.
std::optional<ArrayReader> open_target_array(Inputs& file, std::optional<int64_t> samples) {
  if (!may_hold_raw_arrays(file.peek(0, kTargetStartBytes))) return std::nullopt;
  const Format format = detect_format(file);
  if (format != Format::Npy && format != Format::Idx && !is_bundle(format)) return std::nullopt;
  if (!is_bundle(format)) return holds_records(format, file) ? std::nullopt : std::optional(ArrayReader::open(file, 0));

  std::shared_ptr<const ArrayBundle> bundle = open_bundle(format, file, 0);
  if (holds_records(*bundle, file.options())) return std::nullopt;
  const std::vector<std::string> names = named_array_roles(*bundle, file.options()).targets();
  if (names.size() > 1) {
    throw usage_error(fmt::format("only one array of {} can be the targets", bundle->name()),
                      "name one, or stack them into an array of [samples, values]");
  }
  const bool are_weights = !file.options().weight_files.empty();
  ArrayReader array = bundle->open(names.empty() ? only_array_of_targets(*bundle, samples, are_weights) : names[0],
                                   file.scratch(), samples);
  array.keep_alive(std::move(bundle));
  return array;
}

}  // namespace

SideFiles::SideFiles(const ShardOptions& options, std::vector<Path> paths, const char* flag, ShardOptions naming,
                     Path scratch)
    : options_(options),
      paths_(std::move(paths)),
      flag_(flag),
      scratch_(std::move(scratch)),
      file_options_(std::move(naming)) {
  file_options_.encoding = options.encoding;
  file_options_.decimal = options.decimal;
  file_options_.missing = options.missing_lists();
  if (paths_.size() > 1 && !is_one_for_each()) {
    throw usage_error(fmt::format("{} is given {} times, for {}", flag, paths_.size(),
                                  count_text(std::ssize(options.inputs), "input")),
                      "give one for each input, in order, or one for them all");
  }
}

std::optional<ArrayReader> SideFiles::open_next(std::optional<int64_t> samples) {
  promised_ = 0;
  is_table_ = false;
  file_options_.inputs = {paths_[inputs_started_]};
  file_options_.id.clear();
  file_.emplace(file_options_, scratch_);
  name_ = file_->opener(0)().name();  // which also keeps a pipe, to be read again
  std::optional<ArrayReader> array = open_target_array(*file_, is_one_for_each() ? samples : std::nullopt);
  array_name_ = array ? array->name() : "";
  return array;
}

void SideFiles::check_is_not(const std::string& input_array) const {
  if (array_name_ != input_array) return;
  throw usage_error(fmt::format("{} is both an input and what {} reads", input_array, flag_), kTargetAsInputHint);
}

std::unique_ptr<TargetTable> SideFiles::open_as_table(TargetKind kind, std::optional<int64_t> samples) {
  is_table_ = true;
  file_options_.id = options_.id;
  return std::make_unique<TargetTable>(file_.value(), kind, is_one_for_each() ? samples : std::nullopt);
}

void SideFiles::start_input(const std::string& input, int64_t samples, int64_t rows, std::string_view noun) {
  ++inputs_started_;
  promised_ += samples;
  const bool is_last = is_one_for_each() || inputs_started_ == options_.inputs.size();
  if (promised_ == rows || (promised_ < rows && !is_last)) return;
  throw Error(fmt::format("{} has {}, but {} {}", name_, count_text(rows, noun),
                          is_one_for_each() ? input + " has" : fmt::format("the inputs up to {} have", input),
                          count_text(promised_, "sample")),
              is_table_ && rows > promised_
                  ? "check that these files belong together, and delete any title or header lines"
                  : "check that these files belong together");
}

void check_side_files_are_not(const TableFile& table, const ShardOptions& options) {
  const auto check = [&](const std::vector<Path>& paths, const char* flag, const std::vector<std::string>& lists,
                         const char* cure) {
    const auto same = std::ranges::mismatch(paths, options.inputs, std::not_equal_to()).in1;
    if (same == paths.end() || same - paths.begin() >= std::ssize(options.inputs)) return;
    // An .npz or HDF5 file may hold what is named beside the table.
    const auto is_column = [&](std::string_view name) { return name.empty() || table.find_column(trim(name)); };
    const auto has_column = [&](const std::string& list) {
      return is_column(list) || std::ranges::any_of(split(list, ','), is_column);
    };
    if (!lists.empty() && std::ranges::none_of(lists, has_column)) return;
    throw usage_error(fmt::format("{} is both an input and the {}, so the columns read from it would also be features",
                                  input_name(*same), flag),
                      fmt::format("leave out {}, and name the columns with {} alone", flag, cure));
  };
  check(options.label_files, "--label-file", options.target_names, "--label or --labels");
  check(options.regress_files, "--regress-file", options.target_names, "--regress");
  check(options.weight_files, "--weight-file", {options.weight_file_column}, "--weight");
}

}  // namespace convoy
