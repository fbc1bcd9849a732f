#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "ingest/array/array_reader.h"

namespace convoy {

constexpr int64_t kMaxBundleEntries = 100'000;

/// What an array in a bundle is for. Only a Data array is read without an option that names it.
enum class ArrayPurpose : uint8_t {
  Data,
  Coordinate,  ///< it describes the axes of other arrays, as netCDF's latitudes do
  Internal,    ///< a part of a pandas table, which messages do not list
};

/// A field that makes columns of a table, and the array that holds its values.
struct BundledField {
  std::string array;  ///< the field's offset is into each row of this array
  RecordField field;
};

struct BundledArray {
  std::string name;  ///< with slashes between groups, and no leading slash
  ArrayHeader header;
  std::optional<Error> problem;  ///< why the array cannot be read; `header` is then not valid
  ArrayPurpose purpose = ArrayPurpose::Data;

  /// For a MATLAB array, whose samples may lie along its first axis or its last: the reading that `header` does not
  /// take.
  std::optional<ArrayHeader> turned;

  /// The columns of a pandas table, whose values are in other arrays. `header` then has only the number of rows.
  std::vector<BundledField> columns;

  bool is_table() const { return !problem && (header.is_record() || !columns.empty()); }

  /// `turned` if only that has `samples` rows, and otherwise `header`.
  const ArrayHeader& header_for(std::optional<int64_t> samples) const;
};

/// A file of named arrays: .npz or HDF5.
class ArrayBundle {
 public:
  ArrayBundle(const ArrayBundle&) = delete;
  ArrayBundle& operator=(const ArrayBundle&) = delete;
  virtual ~ArrayBundle() = default;

  const std::string& name() const { return file_.name(); }
  const std::vector<BundledArray>& arrays() const { return arrays_; }

  /// Returns null if no array has that name.
  const BundledArray* find(std::string_view array_name) const;

  /// Throws Error if the array is absent or unreadable.
  const BundledArray& at(const std::string& array_name) const;

  /// Lists the arrays for a message, as in "x [100, 4], y [100]".
  std::string listing() const;

  /// The file's name and the array's, for a message.
  std::string place_of(const std::string& array_name) const;

  /// Several readers may be open at once, and none may outlive the bundle. Throws Error if the array is absent or
  /// unreadable. `samples` is the number of rows that the array should have, if known.
  ArrayReader open(const std::string& array_name, const Path& scratch, std::optional<int64_t> samples = {}) const;

  /// `header` is `array.header` or `*array.turned`.
  ArrayReader open(const BundledArray& array, const ArrayHeader& header, const Path& scratch) const;

 protected:
  explicit ArrayBundle(File file) : file_(std::move(file)) {}

  const File& file() const { return file_; }

  /// Throws Error past kMaxBundleEntries.
  void add(BundledArray array);

 private:
  /// Opens the array's values, laid out as `header` describes.
  virtual InputStream open_values(const BundledArray& array, const ArrayHeader& header) const = 0;

  File file_;
  std::vector<BundledArray> arrays_;
  std::map<std::string, size_t, std::less<>> index_of_;
};

/// `file` must be seekable.
std::unique_ptr<ArrayBundle> open_npz(File file);
std::unique_ptr<ArrayBundle> open_hdf5(File file);

inline bool is_bundle(Format format) { return format == Format::Npz || format == Format::Hdf5; }

/// `format` is Npz or Hdf5.
std::unique_ptr<ArrayBundle> open_bundle(Format format, Inputs& inputs, size_t input);

}  // namespace convoy
