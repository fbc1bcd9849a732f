#include "ingest/readers.h"

#include <fmt/format.h>

#include <algorithm>

#include "ingest/array/array_samples.h"
#include "ingest/array/cifar.h"
#include "ingest/image/image_sources.h"
#include "ingest/libsvm.h"
#include "ingest/sparse/coordinates.h"
#include "ingest/table/table_samples.h"

namespace convoy {
namespace {

struct OptionUse {
  const char* flag;
  bool is_given;
  std::vector<Format> formats;
};

void check_options_apply(Format format, const ShardOptions& options) {
  using enum Format;
  const std::vector tables{Csv, Tsv, Images};  // a table may list images
  const std::vector named{Csv, Tsv, Images, Npz, Hdf5};
  const std::vector<OptionUse> uses{{"--label", !options.label.empty(), {Csv, Tsv, Images, Npz, Hdf5, Cifar}},
                                    {"--regress", !options.regress.empty(), {Csv, Tsv, Images, Npz, Hdf5, Libsvm}},
                                    {"--id", !options.id.empty(), named},
                                    {"--group", !options.group.empty(), named},
                                    {"--delimiter", !options.delimiter.empty(), tables},
                                    {"--decimal", !options.decimal.empty(), tables},
                                    {"--header", options.header, tables},
                                    {"--no-header", options.no_header, tables},
                                    {"--missing", !options.missing.empty(), tables},
                                    {"--drop", !options.drop.empty(), tables},
                                    {"--categorical", !options.categorical.empty(), {Csv, Tsv}},
                                    {"--numeric", !options.numeric.empty(), {Csv, Tsv}},
                                    {"--array", !options.array.empty(), {Npz, Hdf5}},
                                    {"--layout", options.layout.has_value(), {Npy, Npz, Idx, Hdf5}},
                                    {"--coordinates", options.coordinates.has_value(), {Csv, Tsv, Npy, Npz, Hdf5}},
                                    {"--resize", options.resize.has_value(), {Images}}};
  for (const OptionUse& use : uses) {
    if (!use.is_given || std::ranges::count(use.formats, format) > 0) continue;
    throw usage_error(
        fmt::format("{} does not apply to {}, which is read as {}", use.flag, input_name(options.inputs[0]),
                    kFormatNames.name(format)),
        "leave it out, or say what the input is with --format; convoy-shard(1) has the options of each format");
  }
}

}  // namespace

Schema read_samples(Format format, Inputs& inputs, SampleSink& sink) {
  check_options_apply(format, inputs.options());
  if (inputs.options().coordinates) return read_coordinate_samples(format, inputs, sink);
  if (format == Format::Csv || format == Format::Tsv) return read_table_samples(inputs, sink);
  if (format == Format::Images) return read_image_samples(inputs, sink);
  if (format == Format::Libsvm) return read_libsvm_samples(inputs, sink);
  if (format == Format::Cifar) return read_cifar_samples(inputs, sink);
  return read_array_samples(format, inputs, sink);
}

}  // namespace convoy
