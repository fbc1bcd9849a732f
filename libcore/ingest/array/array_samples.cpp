#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/io/console.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "ingest/array/array_input.h"
#include "ingest/array/array_roles.h"
#include "ingest/array/pixel_targets.h"
#include "ingest/readers.h"
#include "ingest/sparse/scipy_rows.h"
#include "ingest/targets/names.h"
#include "ingest/targets/target_files.h"

namespace convoy {
namespace {

/// Null for a file that is one array.
using SharedBundle = std::shared_ptr<const ArrayBundle>;

/// A matrix is read as rows, and so a mask of its shape as a row of labels for each.
void note_if_image_and_mask(const ArrayReader& samples, const ArrayReader& labels) {
  constexpr int64_t kMostUsualClasses = 16;
  const Shape& shape = samples.shape();
  if (shape.size() != 2 || labels.shape() != shape || shape[1] <= kMostUsualClasses) return;
  note(fmt::format("{}: if it is one image and {} is its mask, pass --layout hw", samples.name(), labels.name()));
}

void note_if_slices_are_divided(const ArrayReader& samples, const ArrayGeometry& geometry,
                                const ShardOptions& options) {
  if (options.split.empty() || !options.group.empty() || geometry.shape.size() != 3 || geometry.samples < 2) return;
  note(fmt::format(
      "{}: if its images are slices of a volume, neighbours may land in different splits, which flatters the scores; "
      "add --group with an array that names each one's volume, or --no-shuffle to split them in order",
      samples.name()));
}

class ArraySamples {
 public:
  ArraySamples(Format format, Inputs& inputs, SampleSink& sink)
      : format_(format), inputs_(inputs), options_(inputs.options()), sink_(sink), files_(options_, inputs.scratch()) {}

  /// The first file decides which arrays are read from all, and how.
  void read_file(size_t file, const SharedBundle& bundle) {
    if (file == 0) choose_arrays(bundle);
    ArrayReader first = open_input(file, bundle, 0);
    const ArrayGeometry geometry = start_targets(file, bundle, first);
    start_input(file, 0, std::move(first), geometry);
    for (size_t field = 1; field < fields_.size(); ++field) start_other_input(file, bundle, field, geometry);
    schema_.sources.push_back({inputs_.name(file), geometry.samples});

    ArrayRoles row_roles = roles_;
    if (pixels_) row_roles.label.clear();
    if (pixels_) row_roles.regress.clear();
    CompanionArrays companions = bundle ? CompanionArrays(*bundle, row_roles, geometry, inputs_) : CompanionArrays();
    if (file == 0) start_samples(companions.columns());
    if (companions.columns() != columns_) {
      throw Error(fmt::format("{} has the targets {}, but {} has {}", inputs_.name(file),
                              list_text(companions.columns().names), inputs_.name(0), list_text(columns_.names)),
                  "give every sample the same targets");
    }
    for (int64_t i = 0; i < geometry.samples; ++i) read_sample(i, companions);
  }

  Schema finish() {
    schema_.inputs.clear();
    for (ArrayInput& field : fields_) schema_.inputs.push_back(field.finish());
    schema_.settings.label_name = roles_.label;
    schema_.settings.id_name = roles_.id;
    schema_.settings.weight_name = roles_.weight;
    schema_.targets = columns_;
    if (pixels_) {
      pixels_->describe(schema_);
    } else if (labels_) {
      labels_->describe(schema_);
    } else if (columns_.kind == TargetKind::Class) {
      schema_.targets.names = options_.like
                                  ? spell_as_known(classes_.names(), options_.like->targets.names)
                                  : unify_case(classes_, fmt::format("the array {}", in_quotes(roles_.label)));
    } else {
      files_.describe(schema_);
    }
    return schema_;
  }

 private:
  void choose_arrays(const SharedBundle& bundle) {
    if (bundle) {
      roles_ = assign_array_roles(*bundle, options_);
    } else {
      check_takes_one_array(inputs_.name(0), options_);
      roles_.inputs = {""};
    }
    for (size_t field = 0; field < roles_.inputs.size(); ++field) {
      std::string name = roles_.inputs.size() == 1 ? kOnlyInputName : roles_.inputs[field];
      if (options_.like && roles_.inputs.size() > 1) name = options_.like->inputs[field].name;
      fields_.emplace_back(inputs_, std::move(name), roles_.inputs[field],
                           bundle ? clues_of_input(*bundle, roles_, field, options_) : clues_of_only_input(options_));
    }
  }

  ArrayReader open_array(size_t file, const SharedBundle& bundle, size_t field) const {
    if (!bundle) return ArrayReader::open(inputs_, file);
    ArrayReader array = bundle->open(bundle->at(roles_.inputs[field]),
                                     header_of_input(*bundle, roles_, field, options_), inputs_.scratch());
    array.keep_alive(bundle);
    return array;
  }

  ArrayReader open_input(size_t file, const SharedBundle& bundle, size_t field) const {
    ArrayReader array = open_array(file, bundle, field);
    check_holds_numbers(array.header(), array.name());
    if (inputs_.threads() > 1 && format_ != Format::Hdf5 && !is_stream(inputs_.path(file))) array.read_ahead();
    if (file == 0 && bundle && bundle->at(roles_.inputs[field]).turned) {
      note(fmt::format("{}: the samples are along MATLAB's {} axis, which gives {}", array.name(),
                       array.header().fortran_order ? "first" : "last", shape_text(array.shape())));
    }
    return array;
  }

  /// The bundle's arrays of classes or numbers to predict.
  std::vector<PixelTargets::Source> open_own_targets(const SharedBundle& bundle, int64_t samples) const {
    std::vector<PixelTargets::Source> arrays;
    for (const std::string& name : roles_.labels.empty() ? roles_.targets() : std::vector<std::string>())
      arrays.emplace_back(bundle->open(name, inputs_.scratch(), samples), name).first.keep_alive(bundle);
    return arrays;
  }

  /// Opens the file's targets. Returns the geometry of its first input, which the targets' shape helps to settle.
  ArrayGeometry start_targets(size_t file, const SharedBundle& bundle, ArrayReader& first) {
    LayoutClues clues = fields_[0].clues();
    const std::vector<ArrayGeometry> guesses = possible_geometries(first.shape(), clues);
    const int64_t samples = guesses.empty() ? 1 : guesses[0].samples;
    std::vector<PixelTargets::Source> own = open_own_targets(bundle, samples);
    ArrayReader* target = own.empty() ? files_.peek_array(samples) : &own[0].first;
    TargetKind kind = files_.kind();
    if (!own.empty()) kind = roles_.label.empty() ? TargetKind::Numbers : TargetKind::Class;
    if (target != nullptr) clues.target = target->shape();
    clues.is_mask = kind == TargetKind::Class;
    ArrayGeometry geometry = geometry_of(first, clues);

    if (file == 0 && target != nullptr) {
      if (is_per_pixel(*target, kind, geometry, clues.layout.has_value(), options_)) pixels_.emplace(inputs_, kind);
      if (!geometry.layout && clues.is_mask) note_if_image_and_mask(first, *target);
      if (pixels_ && !options_.no_shuffle) note_if_slices_are_divided(first, geometry, options_);
    }
    if (pixels_ && target == nullptr) {
      throw Error(fmt::format("the targets of {} are a table, but those of {} are an array of its extent",
                              inputs_.name(file), inputs_.name(0)),
                  "give every input the same kind of targets");
    }
    if (pixels_ && own.empty()) {
      own.emplace_back(files_.take_array(inputs_.name(file), geometry.samples), "");
    } else {
      files_.start_input(inputs_.name(file), geometry.samples);
    }
    if (pixels_) pixels_->start(std::move(own), geometry, first.name());
    return geometry;
  }

  void start_input(size_t file, size_t field, ArrayReader array, const ArrayGeometry& geometry) {
    files_.check_is_not(array);
    if (file == 0) {
      const bool has_pixel_targets = pixels_ || (options_.like && options_.like->targets.per_pixel);
      fields_[field].plan(array, geometry, has_pixel_targets, [&](size_t other) {
        return open_array(other, is_bundle(format_) ? open_bundle(format_, inputs_, other) : nullptr, field);
      });
      if (fields_.size() == 1 && !has_pixel_targets) fields_[field].allow_lists();
    }
    fields_[field].start(file, std::move(array), geometry);
  }

  void start_other_input(size_t file, const SharedBundle& bundle, size_t field, const ArrayGeometry& first) {
    ArrayReader array = open_input(file, bundle, field);
    // Beside one volume or image, a list of numbers is one row.
    const bool is_one_row = !first.has_sample_axis && array.shape().size() <= 1 && !fields_[field].clues().layout;
    const ArrayGeometry geometry = is_one_row ? ArrayGeometry{1, {element_count(array.shape())}, false, false}
                                              : geometry_of(array, fields_[field].clues());
    if (geometry.samples != first.samples) {
      throw Error(fmt::format("{} has {}, but {} has {}", array.name(), count_text(geometry.samples, "sample"),
                              in_quotes(roles_.inputs[0]), count_text(first.samples)),
                  fmt::format("give each --array a row for each sample, or its axes with --layout {}=AXES; the file "
                              "has {}",
                              printable(roles_.inputs[field]), bundle->listing()));
    }
    start_input(file, field, std::move(array), geometry);
  }

  void start_samples(const Targets& columns) {
    columns_ = columns;
    if (columns.kind == TargetKind::Labels) labels_.emplace(columns.names, options_);
    const TargetKind kind = columns.kind == TargetKind::None ? files_.kind() : columns.kind;
    sink_.start(pixels_ ? pixels_->kind() : kind, pixels_.has_value());
  }

  void read_sample(int64_t index, CompanionArrays& companions) {
    Sample sample{.source = source_++};
    FirstSampleError faults;
    for (size_t i = 0; i < fields_.size(); ++i) faults.attempt([&] { sample.inputs[i] = fields_[i].read(index); });
    files_.read(sample, faults);
    companions.read(sample, classes_, labels_, faults);
    // The mask comes last, so that a bad sample adds no classes.
    if (pixels_ && !faults.fault()) faults.attempt([&] { sample.target = pixels_->read(index); });
    if (faults.fault()) return sink_.reject(*faults.fault());
    for (ArrayInput& field : fields_) field.keep();
    if (columns_.kind == TargetKind::Class) classes_.count(sample.label());
    sink_.add(sample, companions.group());
  }

  Format format_;
  Inputs& inputs_;
  const ShardOptions& options_;
  SampleSink& sink_;
  TargetFiles files_;
  ArrayRoles roles_;
  std::vector<ArrayInput> fields_;
  std::optional<PixelTargets> pixels_;
  Targets columns_;  // CompanionArrays::columns() of the first file
  NameIndex classes_;
  std::optional<LabelIndex> labels_;
  Schema schema_;
  int64_t source_ = 0;
};

}  // namespace

Schema read_array_samples(Format format, Inputs& inputs, SampleSink& sink) {
  ArraySamples samples(format, inputs, sink);
  for (size_t file = 0; file < inputs.size(); ++file) {
    const SharedBundle bundle = is_bundle(format) ? open_bundle(format, inputs, file) : nullptr;
    if (file == 0 && format == Format::Npz && inputs.options().arrays.empty() && holds_sparse_matrix(*bundle))
      return read_scipy_samples(*bundle, inputs, sink);
    samples.read_file(file, bundle);
  }
  return samples.finish();
}

}  // namespace convoy
