#include "ingest/array/array_samples.h"

#include <fmt/format.h>

#include <utility>

#include "base/console.h"
#include "base/error.h"
#include "base/text.h"
#include "data/listed_array.h"
#include "ingest/array/array_roles.h"
#include "ingest/sparse/scipy_rows.h"
#include "ingest/target_files.h"

namespace convoy {
namespace {

/// The first input sets the schema, and the rest must agree with it.
void adopt_array_input(Schema& schema, const std::string& name, DType dtype, const ArrayGeometry& geometry) {
  if (schema.sources.empty()) {
    schema.dtype = dtype;
    schema.shape = geometry.shape;
    try {
      schema.check();
    } catch (const Error& error) {
      throw Error(error.at(name).what(), "check that the first axis counts the samples, or give --layout");
    }
  } else if (dtype != schema.dtype || geometry.shape != schema.shape) {
    throw Error(
        fmt::format("{} has samples of {} {}, but {} has {} {}", name, dtype_name(dtype), shape_text(geometry.shape),
                    schema.sources[0].name, dtype_name(schema.dtype), shape_text(schema.shape)),
        "save all the inputs with one type and shape");
  }
  schema.sources.push_back({name, geometry.samples});
}

class ArraySamples {
 public:
  ArraySamples(Inputs& inputs, SampleSink& sink)
      : inputs_(inputs), options_(inputs.options()), sink_(sink), files_(options_, inputs.scratch()) {}

  void read_plain(size_t input) {
    ArrayReader array = ArrayReader::open(inputs_.open(input), inputs_.scratch());
    const ArrayGeometry geometry = geometry_of(array.name(), array.shape(), options_);
    CompanionArrays none;
    read_rows(input, std::move(array), geometry, none);
  }

  /// The first bundle decides which arrays are read from all.
  void read_bundle(size_t input, const ArrayBundle& bundle) {
    if (input == 0) roles_ = assign_array_roles(bundle, options_);
    ArrayReader array = bundle.open(roles_.samples, inputs_.scratch());
    const ArrayGeometry geometry = geometry_of(array.name(), array.shape(), options_);
    CompanionArrays companions(bundle, roles_, geometry, inputs_.scratch());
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
    schema_.label_name = roles_.label;
    schema_.id_name = roles_.id;
    return schema_;
  }

 private:
  Targets targets() const {
    if (!roles_.label.empty()) return {TargetKind::Class, classes_.names()};
    return roles_.regress.empty() ? files_.targets() : Targets{TargetKind::Numbers, number_names_};
  }

  void read_rows(size_t input, ArrayReader array, const ArrayGeometry& geometry, CompanionArrays& companions) {
    if (input == 0) sink_.start(targets().kind);
    const std::string narrowing = array.header().dtype == DType::F64 ? narrowing_note(array) : "";
    NumberRows rows(std::move(array), element_count(geometry.shape), false);
    adopt_array_input(schema_, inputs_.name(input), rows.dtype(), geometry);
    files_.start_input(inputs_.name(input), geometry.samples);
    if (!narrowing.empty() && !std::exchange(narrowing_said_, true)) note(narrowing);

    for (int64_t i = 0; i < geometry.samples; ++i) {
      Sample sample{.source = source_++};
      FirstFault faults;
      faults.attempt([&] { sample.input = rows.next(); });
      faults.attempt([&] { sample.target = files_.next(); });
      companions.advance(classes_, faults);
      if (faults.fault()) {
        sink_.reject(*faults.fault());
        continue;
      }
      if (geometry.channels_first) {
        move_channels_last(sample.input, schema_, pixels_);
        sample.input = pixels_;
      }
      if (schema_.is_image() && element_count(schema_.shape) >= kSmallestSparseImage &&
          list_if_sparse(sample.input, schema_.dtype, list_)) {
        sample.input = list_;
        schema_.has_lists = true;
      }
      if (sample.target.empty()) sample.target = companions.target();
      sample.id = companions.id();
      sink_.add(sample, companions.group());
    }
  }

  Inputs& inputs_;
  const ShardOptions& options_;
  SampleSink& sink_;
  TargetFiles files_;
  ArrayRoles roles_;
  NameIndex classes_;
  std::vector<std::string> number_names_;
  Schema schema_;
  int64_t source_ = 0;
  bool narrowing_said_ = false;
  Bytes pixels_;
  Bytes list_;
};

}  // namespace

Schema read_array_samples(Format format, Inputs& inputs, SampleSink& sink) {
  ArraySamples samples(inputs, sink);
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (format == Format::Npz || format == Format::Hdf5) {
      const auto open = format == Format::Npz ? open_npz : open_hdf5;
      const std::unique_ptr<ArrayBundle> bundle = open(inputs.open_seekable(input));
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
