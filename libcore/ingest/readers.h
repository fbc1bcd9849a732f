#pragma once

#include "ingest/io/inputs.h"
#include "ingest/sample_sink.h"

// A reader has the form `Schema read_...(Inputs&, SampleSink&)`. It sends every sample of every input to the sink and
// returns their schema, with one source for each input and the classes in the order of the numbers that it gave them.

namespace convoy {

/// --format, or what the first input's content shows. Throws Error if it is of no format that convoy reads.
Format detect_format(Inputs& inputs);

/// The same for any input that is to be a table. Text is Csv unless it is JSON. After either call, a table in a zip or
/// tar file has taken the archive's place.
Format detect_table_format(Inputs& inputs, size_t input, const ShardOptions& options);

constexpr bool is_table_format(Format format) {
  return format == Format::Csv || format == Format::Tsv || format == Format::Parquet || format == Format::Jsonl;
}

/// Such a file is a table if its array is of records.
constexpr bool may_hold_records(Format format) {
  return format == Format::Npy || format == Format::Npz || format == Format::Hdf5;
}

/// Throws a usage Error for an option that means nothing for the format, and otherwise calls the format's reader.
Schema read_samples(Format format, Inputs& inputs, SampleSink& sink);

/// Whether a file that starts so is a .npy, .npz, IDX or HDF5 file, in which any number of values may be alike.
bool may_hold_raw_arrays(std::string_view start);

}  // namespace convoy
