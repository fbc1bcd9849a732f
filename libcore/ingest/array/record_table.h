#pragma once

#include <memory>

#include "ingest/array/array_bundle.h"
#include "ingest/table/table_source.h"

// NumPy's structured arrays, HDF5's compound types and pandas' HDF5 files, as tables. `format` is Npy, Npz or Hdf5.
namespace convoy {

/// Whether the first input is to be read as a table. It opens an .npz or HDF5 file, and only peeks at a .npy file.
/// Throws a usage Error if a plain array could as well be the samples.
bool holds_records(Format format, Inputs& inputs);

/// Whether `bundle` is to be read as a table: the options point to one, or nothing else could be the samples.
bool holds_records(const ArrayBundle& bundle, const ShardOptions& options);

/// Throws Error if the input holds no table, or several that the options do not choose between.
std::unique_ptr<TableSource> open_record_table(Format format, Inputs& inputs, size_t input);

}  // namespace convoy
