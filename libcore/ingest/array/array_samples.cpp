#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/io/console.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "data/format/listed_array.h"
#include "ingest/array/array_roles.h"
#include "ingest/array/array_values.h"
#include "ingest/array/precision_survey.h"
#include "ingest/readers.h"
#include "ingest/sparse/scipy_rows.h"
#include "ingest/targets/names.h"
#include "ingest/targets/target_files.h"

namespace convoy {
namespace {

/// The first input sets the schema, and the rest must agree with it.
void adopt_array_input(Schema& schema, const std::string& name, DType dtype, const ArrayGeometry& geometry) {
  if (schema.sources.empty()) {
    schema.input().dtype = dtype;
    schema.input().shape = geometry.shape;
    try {
      schema.check();
    } catch (const Error& error) {
      throw Error(error.at(name).what(), "check that the first axis counts the samples, or give --layout");
    }
  } else if (dtype != schema.input().dtype || geometry.shape != schema.input().shape) {
    throw Error(
        fmt::format("{} has samples of {} {}, but {} has {} {}", name, dtype_name(dtype), shape_text(geometry.shape),
                    schema.sources[0].name, dtype_name(schema.input().dtype), shape_text(schema.input().shape)),
        "save all the inputs with one type and shape");
  }
  schema.sources.push_back({name, geometry.samples});
}

class ArraySamples {
 public:
  ArraySamples(Format format, Inputs& inputs, SampleSink& sink)
      : format_(format), inputs_(inputs), options_(inputs.options()), sink_(sink), files_(options_, inputs.scratch()) {}

  void read_plain(size_t input) {
    ArrayReader array = ArrayReader::open(inputs_, input);
    check_holds_numbers(array.header(), array.name());
    const ArrayGeometry geometry = geometry_of(array.name(), array.shape(), options_);
    CompanionArrays none;
    read_rows(input, std::move(array), geometry, none);
  }

  /// The first bundle decides which arrays are read from all.
  void read_bundle(size_t input, const ArrayBundle& bundle) {
    if (input == 0) roles_ = assign_array_roles(bundle, options_);
    ArrayReader array = open_samples(bundle);
    if (input == 0 && bundle.at(roles_.samples).turned) {
      note(fmt::format("{}: the samples are along MATLAB's {} axis, which gives {}", array.name(),
                       array.header().fortran_order ? "first" : "last", shape_text(array.shape())));
    }
    const ArrayGeometry geometry = geometry_of(array.name(), array.shape(), options_);
    CompanionArrays companions(bundle, roles_, geometry, inputs_);
    if (input == 0) number_names_ = companions.number_names();
    if (companions.number_names() != number_names_) {
      throw Error(fmt::format("{} has the targets {}, but {} has {}", bundle.name(),
                              list_text(companions.number_names()), inputs_.name(0), list_text(number_names_)),
                  "give every sample the same targets");
    }
    read_rows(input, std::move(array), geometry, companions);
  }

  Schema finish() {
    schema_.targets = targets();
    if (!roles_.label.empty()) {
      std::vector<std::string>& names = schema_.targets.names;
      names = options_.like ? spell_as_known(names, options_.like->targets.names)
                            : unify_case(classes_, fmt::format("the array {}", in_quotes(roles_.label)));
    }
    schema_.settings.label_name = roles_.label;
    schema_.settings.id_name = roles_.id;
    if (missing_ > 0) settle_missing_values();
    return schema_;
  }

 private:
  Targets targets() const {
    if (!roles_.label.empty()) return {TargetKind::Class, classes_.names()};
    return roles_.regress.empty() ? files_.targets() : Targets{TargetKind::Numbers, number_names_};
  }

  ArrayReader open_samples(const ArrayBundle& bundle) const {
    return bundle.open(bundle.at(roles_.samples), header_of_samples(bundle, roles_, options_), inputs_.scratch());
  }

  /// Whether the inputs would lose too much precision in float32. The start of `first` usually shows this; otherwise
  /// the inputs are read twice.
  bool needs_doubles(ArrayReader& first, const ArrayGeometry& geometry) const {
    if (fits_float32(first.header())) return false;
    if (options_.like && options_.like->input().dtype == DType::F64) return true;
    PrecisionSurvey start(geometry);
    const bool is_whole = start.look_ahead(first) && inputs_.size() == 1;
    if (is_whole || start.is_settled()) return start.needs_doubles();
    if (std::ranges::any_of(options_.inputs, is_stream)) return true;

    PrecisionSurvey survey(geometry);
    for (size_t input = 0; input < inputs_.size() && !survey.is_settled(); ++input) {
      const std::unique_ptr<ArrayBundle> bundle = is_bundle(format_) ? open_bundle(format_, inputs_, input) : nullptr;
      survey.read_until_settled(bundle ? open_samples(*bundle) : ArrayReader::open(inputs_, input));
    }
    return survey.needs_doubles();
  }

  NumberRows start_rows(size_t input, ArrayReader array, const ArrayGeometry& geometry) {
    if (inputs_.threads() > 1 && format_ != Format::Hdf5 && !is_stream(inputs_.path(input))) array.read_ahead();
    check_holds_numbers(array.header(), array.name());
    if (input == 0) {
      // Check the limits on a sample's size before reading any values.
      Schema checked;
      adopt_array_input(checked, inputs_.name(input), DType::U8, geometry);
      keeps_doubles_ = needs_doubles(array, geometry);
    }
    if (!keeps_doubles_ && array.header().dtype == DType::F64 && !std::exchange(narrowing_said_, true)) {
      note(fmt::format("{}: {} values become float32", array.name(),
                       array.header().long_double ? "long double" : "float64"));
    }
    NumberRows rows(std::move(array), element_count(geometry.shape), false);
    if (keeps_doubles_) rows.keep_float64();
    adopt_array_input(schema_, inputs_.name(input), rows.dtype(), geometry);
    return rows;
  }

  /// Only a table can have missing values, so rows that have any are stored as a table with numbered columns.
  void settle_missing_values() {
    note(fmt::format("the array {} marks {} as missing; {}", in_quotes(roles_.samples), count_text(missing_, "value"),
                     schema_.input().is_image() ? "each becomes the mean of the rest of its image's channel"
                                                : "its rows are stored as a table, whose gaps train fills"));
    if (schema_.input().is_image()) return;
    schema_.input().kind = InputKind::Table;
    for (int64_t i = 1; i <= schema_.input().channels(); ++i) schema_.input().columns.push_back({std::to_string(i)});
  }

  void read_rows(size_t input, ArrayReader array, const ArrayGeometry& geometry, CompanionArrays& companions) {
    if (input == 0) sink_.start(targets().kind);
    const std::string name = array.name();
    NumberRows rows = start_rows(input, std::move(array), geometry);
    files_.start_input(inputs_.name(input), geometry.samples);

    for (int64_t i = 0; i < geometry.samples; ++i) {
      Sample sample{.source = source_++};
      FirstSampleError faults;
      faults.attempt([&] { sample.inputs[0] = rows.next(); });
      faults.attempt([&] { sample.target = files_.next(); });
      companions.advance(classes_, faults);
      if (!faults.fault() && geometry.channels_first) {
        move_channels_last(sample.inputs[0], schema_, pixels_);
        sample.inputs[0] = pixels_;
      }
      if (!faults.fault() && rows.missing() > 0 && schema_.input().is_image()) {
        const auto place = [&] { return fmt::format("{}, sample {}", name, count_text(i + 1)); };
        faults.attempt([&] { sample.inputs[0] = fill_missing_pixels(sample.inputs[0], schema_, place, filled_); });
      }
      if (faults.fault()) {
        sink_.reject(*faults.fault());
        continue;
      }
      missing_ += rows.missing();
      if (schema_.input().is_image() && element_count(schema_.input().shape) >= kSmallestSparseImage &&
          list_if_sparse(sample.inputs[0], schema_.input().dtype, list_)) {
        sample.inputs[0] = list_;
        schema_.input().has_lists = true;
      }
      if (sample.target.empty()) sample.target = companions.target();
      if (!roles_.label.empty()) classes_.count(sample.label());
      sample.id = companions.id();
      sink_.add(sample, companions.group());
    }
  }

  Format format_;
  Inputs& inputs_;
  const ShardOptions& options_;
  SampleSink& sink_;
  TargetFiles files_;
  ArrayRoles roles_;
  NameIndex classes_;
  std::vector<std::string> number_names_;
  Schema schema_;
  int64_t source_ = 0;
  int64_t missing_ = 0;
  bool keeps_doubles_ = false;
  bool narrowing_said_ = false;
  Bytes pixels_;
  Bytes filled_;
  Bytes list_;
};

}  // namespace

Schema read_array_samples(Format format, Inputs& inputs, SampleSink& sink) {
  ArraySamples samples(format, inputs, sink);
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (is_bundle(format)) {
      const std::unique_ptr<ArrayBundle> bundle = open_bundle(format, inputs, input);
      if (input == 0 && format == Format::Npz && inputs.options().array.empty() && holds_sparse_matrix(*bundle))
        return read_scipy_samples(*bundle, inputs, sink);
      samples.read_bundle(input, *bundle);
    } else {
      samples.read_plain(input);
    }
  }
  return samples.finish();
}

}  // namespace convoy
