#pragma once

#include <string>
#include <vector>

#include "ingest/array/array_bundle.h"
#include "ingest/array/hdf5/hdf5_attributes.h"

// The conventions that netCDF, MATLAB and pandas follow in HDF5 files. Each function throws an Error that names no file
// if an array cannot be read as its writer meant it.
namespace convoy {

/// Applies the conventions of netCDF and CF: missing and packed values, unsigned integers, arrays of characters and
/// dimension scales.
void apply_netcdf_conventions(int64_t dataset, BundledArray& array);

/// The paths of the arrays that a netCDF variable names as its coordinates or their bounds.
std::vector<std::string> netcdf_coordinates(int64_t dataset, const std::string& path);

/// Throws Error for a MATLAB variable that is neither numeric nor logical.
void check_matlab_class(int64_t dataset);

/// Applies the conventions of MATLAB 7.3, which stores the axes in reverse.
void apply_matlab_conventions(int64_t dataset, BundledArray& array);

/// The DataFrame or Series that pandas stored as the group `path` of `root`. `bundle` already has the group's arrays.
BundledArray describe_pandas_table(int64_t root, const std::string& path, const ArrayBundle& bundle);

}  // namespace convoy
