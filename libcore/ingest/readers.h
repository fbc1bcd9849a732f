#pragma once

#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"

// A reader has the form `Schema read_...(Inputs&, SampleSink&)`. It sends every sample of every input to the sink and
// returns their schema. The schema has one source for each input, and lists the classes by the reader's class numbers.

namespace convoy {

class TextTokenizer;

/// The format given by --format, or else the one that the first input's content shows. Throws Error if convoy does not
/// read that format. If the input is a zip or tar file that holds a table, the table replaces it in `inputs`.
Format detect_format(Inputs& inputs);

/// Like detect_format(), for any input that must be a table. Text counts as Csv unless it is JSON.
Format detect_table_format(Inputs& inputs, size_t input, const ShardOptions& options);

constexpr bool is_table_format(Format format) {
  return format == Format::Csv || format == Format::Tsv || format == Format::Parquet || format == Format::Jsonl;
}

/// Whether a file of this format may hold an array of records, which is read as a table.
constexpr bool may_hold_records(Format format) {
  return format == Format::Npy || format == Format::Npz || format == Format::Hdf5;
}

/// Throws a usage Error for an option that means nothing for the format, and otherwise calls the format's reader.
Schema read_samples(Format format, Inputs& inputs, SampleSink& sink);

/// Whether `start` begins a .npy, .npz, IDX or HDF5 file. Such files may repeat one value for any length.
bool may_hold_raw_arrays(std::string_view start);

/// The reader of tables, in every format that open_table() takes. convoy-tables(7) has its rules. With `tokenizer`,
/// a sample's input is the tokens of its --text columns, and the schema's input has only their names.
Schema read_table_samples(Inputs& inputs, SampleSink& sink, TextTokenizer* tokenizer = nullptr);

/// The reader for --tokenizer, of tables and of plain text. convoy-text(7) has its rules.
Schema read_text_samples(Format format, Inputs& inputs, SampleSink& sink);

/// The reader of arrays of rows or of images. `format` is Npy, Idx, Npz or Hdf5.
Schema read_array_samples(Format format, Inputs& inputs, SampleSink& sink);

/// The reader for --coordinates, of tables and of arrays.
Schema read_coordinate_samples(Format format, Inputs& inputs, SampleSink& sink);

}  // namespace convoy
