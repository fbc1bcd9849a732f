#include "ingest/readers.h"

#include <fmt/format.h>

#include <algorithm>

#include "ingest/array/cifar.h"
#include "ingest/array/record_table.h"
#include "ingest/image/image_sources.h"
#include "ingest/sparse/libsvm.h"

namespace convoy {
namespace {

struct OptionUse {
  const char* flag;
  bool is_given;
  bool applies;
  const char* cure = nullptr;
};

/// `is_table` is also true for an array of records.
void check_options_apply(Format format, bool is_table, const ShardOptions& options) {
  using enum Format;
  const auto is = [&](std::initializer_list<Format> formats) { return std::ranges::count(formats, format) > 0; };
  const bool has_columns = is_table || is({Images});  // a table may list images
  const bool has_names = has_columns || is({Npz, Hdf5});
  const bool is_delimited = is({Csv, Tsv, Images});
  const bool has_target_files =
      !options.label_files.empty() || !options.regress_files.empty() || !options.weight_files.empty();
  const bool has_features = has_columns && !options.tokenizer;
  const std::vector<OptionUse> uses{
      {"--label", !options.label.empty(), has_names || is({Cifar, Text})},
      {"--regress", !options.regress.empty(), has_names || is({Libsvm})},
      {"--labels", !options.labels.empty(), has_names || is({Libsvm})},
      {"--label-file", !options.label_files.empty(), !is({Text})},
      {"--regress-file", !options.regress_files.empty(), !is({Text})},
      {"--weight-file", !options.weight_files.empty(), !is({Text})},
      {"--text", !options.text.empty(), is_table},
      {"--masks", !options.masks.empty(), is({Images}),
       !is_table && is({Npy, Npz, Idx, Hdf5})
           ? "give an array of masks with --label-file, or with --label if it is in the same file"
           : nullptr},
      {"--ignore-label", options.ignore_label.has_value(), !is_table && is({Images, Npy, Npz, Idx, Hdf5})},
      {"--weight", !options.weight.empty(), has_names},
      {"--id", !options.id.empty(), has_names},
      {"--group", !options.group.empty(), has_names},
      {"--encoding", !options.encoding.empty(), !is({Parquet, Idx, Cifar}) || has_target_files},
      {"--delimiter", !options.delimiter.empty(), is_delimited},
      {"--quoting", options.quoting.has_value(), is_delimited},
      {"--decimal", !options.decimal.empty(), has_columns || has_target_files},
      {"--date-format", !options.date_formats.empty(), has_features},
      {"--header", options.header, is_delimited},
      {"--no-header", options.no_header, is_delimited},
      {"--missing", !options.missing.empty(), has_columns || has_target_files},
      {"--drop", !options.drop.empty(), has_columns},
      {"--categorical", !options.categorical.empty(), has_columns},
      {"--numeric", !options.numeric.empty(), has_features},
      {"--array", !options.arrays.empty(), is({Npz, Hdf5})},
      {"--layout", options.has_layouts(), !is_table && is({Npy, Npz, Idx, Hdf5, Images})},
      {"--coordinates", options.coordinates.has_value(), !options.tokenizer && (is_table || is({Npy, Npz, Hdf5}))},
      {"--resize", options.resize.has_value(), is({Images})},
      {"--image-dir", !options.image_dir.empty(), is({Images})}};
  for (const OptionUse& use : uses) {
    if (!use.is_given || use.applies) continue;
    throw usage_error(
        fmt::format("{} does not apply to {}, which is read as {}{}", use.flag, input_name(options.inputs[0]),
                    !options.text.empty() && is_table      ? "text in "
                    : is_table && !is_table_format(format) ? "a table in "
                                                           : "",
                    kFormatNames.name(format)),
        is({Text}) ? "leave it out; or, if the input is a table, name its column of text with --text"
        : use.cure != nullptr
            ? use.cure
            : "leave it out, or say what the input is with --format; convoy-shard(1) has the options of each format");
  }
}

Schema call_reader(Format format, Inputs& inputs, SampleSink& sink) {
  if (format == Format::Npz || format == Format::Hdf5) inputs.keep(0);
  const bool is_table = is_table_format(format) || (may_hold_records(format) && holds_records(format, inputs));
  check_options_apply(format, is_table, inputs.options());
  if (inputs.options().tokenizer) {
    if (is_table || format == Format::Text) return read_text_samples(format, inputs, sink);
    throw usage_error(fmt::format("--tokenizer does not apply to --format {}", kFormatNames.name(format)),
                      "leave out one of them");
  }
  if (inputs.options().coordinates) return read_coordinate_samples(is_table ? Format::Csv : format, inputs, sink);
  if (is_table) return read_table_samples(inputs, sink);
  if (format == Format::Images) return read_image_samples(inputs, sink);
  if (format == Format::Libsvm) return read_libsvm_samples(inputs, sink);
  if (format == Format::Cifar) return read_cifar_samples(inputs, sink);
  return read_array_samples(format, inputs, sink);
}

}  // namespace

Schema read_samples(Format format, Inputs& inputs, SampleSink& sink) {
  Schema schema = call_reader(format, inputs, sink);
  inputs.drop_copies();
  return schema;
}

}  // namespace convoy
