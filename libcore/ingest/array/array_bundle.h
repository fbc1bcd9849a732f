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

/// Only Data is read without being named.
enum class ArrayPurpose : uint8_t {
  Data,
  Coordinate,  ///< it describes the axes of other arrays, as netCDF's latitudes do
  Internal,    ///< a part of a pandas table, which messages do not list
};

/// Columns of a table, and where their values are.
struct BundledField {
  std::string array;  ///< the field's offset is into each row of this array
  RecordField field;
};

struct BundledArray {
  std::string name;  ///< with slashes between groups, and none before
  ArrayHeader header;
  std::optional<Error> problem;  ///< why it cannot be read, in which case the header says nothing
  ArrayPurpose purpose = ArrayPurpose::Data;

  /// Of a MATLAB array, whose samples may lie along its first axis or its last: the way that `header` does not take.
  std::optional<ArrayHeader> turned;

  /// Of a pandas table, whose values are in other arrays. `header` then has only the number of rows.
  std::vector<BundledField> columns;

  bool is_table() const { return !problem && (header.is_record() || !columns.empty()); }

  /// `turned` if only that has `samples` rows, and otherwise `header`.
  const ArrayHeader& header_for(std::optional<int64_t> samples) const;
};

/// A file of named arrays.
class ArrayBundle {
 public:
  ArrayBundle(const ArrayBundle&) = delete;
  ArrayBundle& operator=(const ArrayBundle&) = delete;
  virtual ~ArrayBundle() = default;

  const std::string& name() const { return file_.name(); }
  const std::vector<BundledArray>& arrays() const { return arrays_; }

  /// Null if there is none of that name.
  const BundledArray* find(std::string_view array_name) const;

  /// Throws Error if the array is absent or unreadable.
  const BundledArray& at(const std::string& array_name) const;

  /// "x [100, 4], y [100]"
  std::string listing() const;

  /// How messages name an array.
  std::string place_of(const std::string& array_name) const;

  /// Several may be read in step, and none may outlive the bundle. Throws Error if the array is absent or unreadable.
  /// `samples` is the number of rows that it should have, if that is known.
  ArrayReader open(const std::string& array_name, const Path& scratch, std::optional<int64_t> samples = {}) const;

  /// `header` is one of the two that `array` has.
  ArrayReader open(const BundledArray& array, const ArrayHeader& header, const Path& scratch) const;

 protected:
  explicit ArrayBundle(File file) : file_(std::move(file)) {}

  const File& file() const { return file_; }

  /// Throws Error past kMaxBundleEntries.
  void add(BundledArray array);

 private:
  /// The bytes that `header` describes.
  virtual InputStream open_values(const BundledArray& array, const ArrayHeader& header) const = 0;

  File file_;
  std::vector<BundledArray> arrays_;
  std::map<std::string, size_t, std::less<>> index_of_;
};

/// `file` can be read at offsets.
std::unique_ptr<ArrayBundle> open_npz(File file);
std::unique_ptr<ArrayBundle> open_hdf5(File file);

inline bool is_bundle(Format format) { return format == Format::Npz || format == Format::Hdf5; }

/// `format` is Npz or Hdf5.
std::unique_ptr<ArrayBundle> open_bundle(Format format, Inputs& inputs, size_t input);

}  // namespace convoy
